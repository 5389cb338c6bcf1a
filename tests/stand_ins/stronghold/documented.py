"""What CrusaderArena documents of the game. Typed from its notes, and never read from the adapter's data."""

from collections import namedtuple

Kind = namedtuple("Kind", "name tab button type size wood gold workers")
TABS = {"castle": 849, "industry": 900, "farm": 949, "town": 999, "weapons": 1049, "food": 1102}
TOWN_PAGES = {(1481, 948): "bad", (1481, 1006): "good"}
KINDS = {
    row[3]: Kind(*row)
    for row in (
        ("Stockpile", "industry", (872, 934), 10, 5, 0, 0, 0),
        ("Woodcutter", "industry", (880, 992), 3, 3, 3, 0, 1),
        ("Quarry", "industry", (1001, 972), 20, 6, 20, 0, 3),
        ("Ox Tether", "industry", (1099, 980), 4, 2, 5, 0, 1),
        ("Iron Mine", "industry", (1198, 972), 5, 4, 20, 0, 2),
        ("Pitch Rig", "industry", (1315, 977), 6, 4, 20, 0, 1),
        ("Marketplace", "industry", (1439, 972), 26, 5, 0, 0, 0),
        ("Dairy Farm", "farm", (1038, 974), 33, 10, 10, 0, 1),
        ("Apple Orchard", "farm", (1166, 974), 32, 10, 5, 0, 1),
        ("Wheat Farm", "farm", (1301, 974), 30, 9, 15, 0, 1),
        ("Hops Farm", "farm", (1425, 974), 31, 9, 15, 0, 1),
        ("Hovel", "town", (866, 978), 1, 4, 6, 0, 0),
        ("Chapel", "town", (945, 975), 36, 6, 0, 250, 0),
        ("Church", "town", (1036, 972), 37, 9, 0, 500, 0),
        ("Cathedral", "town", (1167, 971), 38, 13, 0, 1000, 0),
        ("Apothecary", "town", (1288, 978), 23, 6, 20, 150, 1),
        ("Well", "town", (1358, 943), 27, 3, 0, 30, 1),
        ("Water Pot", "town", (1402, 1002), 70, 4, 0, 60, 3),
        ("Fletcher", "weapons", (880, 972), 12, 4, 20, 100, 1),
        ("Poleturner", "weapons", (1013, 972), 14, 4, 10, 100, 1),
        ("Blacksmith", "weapons", (1152, 972), 13, 4, 20, 200, 1),
        ("Tanner", "weapons", (1282, 972), 16, 4, 10, 100, 1),
        ("Armorer", "weapons", (1420, 972), 15, 4, 20, 100, 1),
        ("Granary", "food", (882, 972), 19, 4, 5, 0, 0),
        ("Bakery", "food", (1016, 972), 17, 4, 10, 0, 1),
        ("Mill", "food", (1147, 972), 34, 3, 20, 0, 3),
        ("Brewery", "food", (1285, 972), 18, 4, 10, 0, 1),
        ("Inn", "food", (1420, 972), 22, 5, 20, 100, 1),
        ("Armory", "castle", (1359, 971), 11, 4, 5, 0, 0),
        ("Gallows", "bad", (900, 975), 62, 2, 0, 50, 0),
        ("Maypole", "good", (915, 955), 65, 3, 0, 25, 0),
    )
}
STOCKPILE, ARMORY, GRANARY, MARKET, KEEP, SIGNPOST, CAMPFIRE = 10, 11, 19, 26, 41, 52, 55
STORAGE = (STOCKPILE, ARMORY, GRANARY)
FARMS = (30, 31, 32, 33)
MINES = {20: ("S", 8), 5: ("I", 4), 6: ("P", 1)}
NEAR_SIGNPOST = (*STORAGE, *FARMS, *MINES, 3, 4)
WORKSHOPS = {12: (17, 18), 14: (19, 20), 13: (22, 21)}

Good = namedtuple("Good", "name buy sell")
GOODS = {
    2: Good("wood_planks", 4, 1),
    3: Good("hops", 15, 8),
    4: Good("stone", 14, 7),
    6: Good("iron", 45, 23),
    7: Good("pitch", 20, 10),
    9: Good("wheat", 23, 8),
    10: Good("bread", 8, 4),
    11: Good("cheese", 8, 4),
    12: Good("meat", 8, 4),
    13: Good("apples", 8, 4),
    14: Good("ale", 20, 10),
    16: Good("flour", 32, 10),
    17: Good("bows", 31, 15),
    18: Good("crossbows", 58, 30),
    19: Good("spears", 20, 10),
    20: Good("pikes", 36, 18),
    21: Good("maces", 58, 30),
    22: Good("swords", 58, 30),
    23: Good("leather_armour", 25, 12),
    24: Good("metal_armour", 58, 30),
}
FOODS, ARMS = range(10, 14), range(17, 25)
_COLUMNS = [(x, 975) for x in (940, 1012, 1085, 1155, 1230, 1300, 1372, 1445)]
MARKET_PAGES = {
    (980, 980): dict(zip(_COLUMNS, (12, 11, 13, 3, 14, 9, 16, 10), strict=True)),
    (1095, 980): {(1040, 970): 2, (1135, 970): 4, (1225, 970): 6, (1322, 970): 7},
    (1215, 980): dict(zip(_COLUMNS, (17, 19, 21, 18, 20, 22, 23, 24), strict=True)),
}
RATION_BUTTONS = ((1235, 1050), (1220, 978), (1298, 938), (1385, 978), (1355, 1050))
RATION_POINTS, RATION_EATS = (-8, -4, 0, 4, 8), (0, 0.086, 0.174, 0.26, 0.344)
TAX_POINTS = (7, 5, 3, 1, -2, -4, -6, -8, -12, -16, -20, -24)
TAX_GOLD = (-1.0, -0.8, -0.6, 0, *(0.6 + 0.2 * step for step in range(8)))
MONTH_TICKS = 29 * 30

# By the map summary's symbols: the `logic` and `logic2` layers.
TILES = {
    "_": (0x1, 0),
    ".": (0x8000, 0),
    "O": (0x8000, 16),
    "s": (0x8000, 1),
    "S": (0x20000, 0),
    "I": (0x80000, 0),
    "P": (-0x80000000, 0),
    "T": (0x9000, 0),
    "W": (0x100000, 0),
    "M": (0x8030, 0),
}
