"""The stand-in's world. Placing, storing and trading are as documented. The map and yields are invented."""

from collections import Counter
from itertools import groupby

from stand_ins.stronghold import documented
from stand_ins.stronghold.documented import GOODS, GRANARY, KINDS, STOCKPILE

MIDDLE, REACH = 400, 130  # The playable map is a diamond.
PATCHES = (
    ("s", 368, 404, 28, 30),
    ("O", 370, 406, 24, 26),
    ("S", 430, 372, 9, 9),
    ("I", 440, 440, 12, 6),
    ("P", 362, 372, 3, 3),
    ("W", 420, 420, 8, 12),
    ("M", 440, 396, 8, 8),
    *(("T", 386 + 3 * column, 366 + 3 * row, 1, 1) for column in range(5) for row in range(3)),
)
GROUND = {(x + i, y + j): sign for sign, x, y, w, h in PATCHES for i in range(w) for j in range(h)}
YIELDS = {3: (2, 12), 20: (4, 8), 5: (6, 2), 6: (7, 2), 33: (11, 3), 32: (13, 3), 30: (9, 4), 31: (3, 2)}


def ground(x, y):
    return GROUND.get((x, y), ".") if abs(x - MIDDLE) + abs(y - MIDDLE) <= REACH else "_"


def height(x, y):
    return 34 if 436 <= x < 456 and 436 <= y < 450 else 8


def square(x, y, size):
    return {(x + i, y + j) for i in range(size) for j in range(size)}


def new_save(**changes):
    realm = Realm(
        map_name="Oasis by the Sea",
        tick=300,
        gold=1000,
        population=10,
        popularity=98,
        tax=3,
        rations=2,
        goods={},
        to_come={"2": 60, "4": 25, "10": 44},
        buildings=[],
        next_id=1,
        camera=[402, 398],
        haunted=[],  # Tiles that refuse a building for no reason that the reader shows.
    )
    for kind, x, y, size in (
        (documented.KEEP, 397, 394, 7),
        (documented.CAMPFIRE, 399, 402, 3),
        (52, 372, 388, 2),
    ):
        realm.add(kind, x, y, size)
    realm.add(STOCKPILE, 405, 394, 5)
    return vars(realm) | changes


def new_realm(**changes):
    return Realm(**new_save(**changes))


class Realm:
    """Its attributes are its save."""

    def __init__(self, **saved):
        vars(self).update(saved)

    def of(self, *kinds):
        return [building for building in self.buildings if building["type"] in kinds]

    def at(self, x, y):
        for building in self.buildings:
            if 0 <= x - building["x"] < building["size"] and 0 <= y - building["y"] < building["size"]:
                return building
        return None

    def add(self, kind, x, y, size):
        piles = [(x + i, y + j, 2) for j in (0, 3) for i in (0, 3)]
        for left, top, side in piles if kind == STOCKPILE else [(x, y, size)]:
            record = {"id": self.next_id, "type": kind, "x": left, "y": top, "size": side}
            self.buildings.append(record | {"next": documented.WORKSHOPS.get(kind, [0])[0]})
            self.next_id += 1

    def build(self, kind, tile):
        """None if it was built. Otherwise the channel and the words, of which most refusals have none."""
        x, y = tile[0] - kind.size // 2, tile[1] - kind.size // 2
        tiles = square(x, y, kind.size)
        signs = Counter(ground(*one) for one in tiles)
        if self.stock(2) < kind.wood or self.gold < kind.gold:
            return "Feedback_1", "Not enough resources."
        is_taken = any(tiles & square(b["x"], b["y"], b["size"]) for b in self.buildings)
        if is_taken or signs.keys() & set("_TWM") or any(tuple(one) in tiles for one in self.haunted):
            return ()
        if kind.type in documented.FARMS and (signs["O"] < 50 or signs.keys() - set("Os")):
            return ()
        sign, least = documented.MINES.get(kind.type, (".", 0))
        if signs[sign] < least or (kind.type == documented.MARKET and self.of(documented.MARKET)):
            return ()
        (post,) = self.of(documented.SIGNPOST)
        if kind.type not in documented.NEAR_SIGNPOST and tiles & square(post["x"] - 12, post["y"] - 12, 26):
            return "Panel_Feedback", " Too close to signpost to build. "
        beside = {(a + i, b + j) for a, b in tiles for i, j in ((1, 0), (-1, 0), (0, 1), (0, -1))}
        same = self.of(kind.type) if kind.type in documented.STORAGE else []
        if same and not any(beside & square(b["x"], b["y"], b["size"]) for b in same):
            return "Panel_Feedback", f"Needs to be placed adjacent to the {kind.name.lower()}."
        self.gold -= kind.gold
        self.store(2, -kind.wood)
        return self.add(kind.type, x, y, kind.size)

    def demolish(self, building):
        if building and building["type"] in KINDS and building["type"] != STOCKPILE:
            self.buildings.remove(building)

    def stock(self, good):
        return self.goods.get(str(good), 0)

    def piles(self):
        held = [good for good in GOODS if good not in (*documented.FOODS, *documented.ARMS)]
        return [(good, min(48, n)) for good in held for n in range(self.stock(good), 0, -48)]

    def room(self, good):
        for goods, kind, capacity in (
            (documented.FOODS, GRANARY, 250),
            (documented.ARMS, documented.ARMORY, 50),
        ):
            if good in goods:
                return capacity * len(self.of(kind)) - sum(map(self.stock, goods))
        empty_piles = len(self.of(STOCKPILE)) - len(self.piles())
        left_in_its_last_pile = -self.stock(good) % 48
        return 48 * empty_piles + left_in_its_last_pile

    def store(self, good, units):
        units = min(units, max(0, self.room(good)))
        self.goods[str(good)] = self.stock(good) + units
        return units

    def trade(self, good, buying):
        stock = self.stock(good)
        sale = next(step for least, step in ((200, 50), (100, 20), (50, 10), (0, 5)) if stock >= least)
        units = 5 if buying else -sale
        price = units * (GOODS[good].buy if buying else GOODS[good].sell)
        if price <= self.gold and -stock <= units <= max(0, self.room(good)):
            self.gold -= price
            self.store(good, units)

    def staff(self):
        """Workers by building id, the oldest building first."""
        left, staff = self.population, {}
        for building in self.of(*KINDS):
            staff[building["id"]] = min(left, KINDS[building["type"]].workers)
            left -= staff[building["id"]]
        return staff

    @property
    def housing(self):
        return 10 + 8 * len(self.of(1))

    @property
    def tax_amount(self):
        return round(documented.TAX_GOLD[self.tax] * self.population)

    def factors(self):
        kinds = sum(bool(self.stock(food)) for food in documented.FOODS)
        rationing, variety = documented.RATION_POINTS[self.rations] if kinds else -8, max(0, kinds - 1)
        points = {"rationing": rationing, "food_variety": variety, "food": rationing + variety}
        return {
            name: 25 * n for name, n in (points | {"tax": documented.TAX_POINTS[self.tax], "inn": 0}).items()
        }

    def step(self):
        self.tick += 1
        if self.tick % 12 == 0:
            for good, due in list(self.to_come.items()):
                self.to_come[good] = due - self.store(int(good), min(1, due))
        if self.tick % documented.MONTH_TICKS == 0:
            self.end_month()
        if self.tick % documented.MONTH_TICKS == documented.MONTH_TICKS // 2:
            staff = self.staff()
            for building in self.of(*YIELDS):
                is_staffed = staff[building["id"]] == KINDS[building["type"]].workers
                if is_staffed and (building["type"] != 20 or self.of(4)):
                    self.store(*YIELDS[building["type"]])

    def end_month(self):
        factors = self.factors()
        self.gold = max(0, self.gold + self.tax_amount)
        self.popularity = min(100, max(0, self.popularity + (factors["food"] + factors["tax"]) // 25))
        for _ in range(round(documented.RATION_EATS[self.rations] * self.population)):
            food = max(documented.FOODS, key=self.stock)
            if self.stock(food):
                self.store(food, -1)
        self.population = max(4, min(self.housing, self.population + (3 if self.popularity > 50 else -1)))

    def observation(self):
        staff, factors = self.staff(), self.factors()
        needed, filled = sum(KINDS[b["type"]].workers for b in self.of(*KINDS)), sum(staff.values())
        months = self.tick // documented.MONTH_TICKS
        return {
            "map_name": self.map_name,
            "game_time": self.tick,
            "gold": self.gold,
            "population": self.population,
            "popularity": self.popularity,
            "tax_index": self.tax,
            "resources": [self.stock(slot) for slot in range(25)],
            "resources_by_name": {good.name: self.stock(number) for number, good in GOODS.items()},
            "own_troops": {"total": 0, "by_type": {"archer": 0}},
            "structures": {"count": len(self.buildings) + 7, "limit": 3999},
            "settlement": {
                "month": months % 12,
                "year": 1194 + months // 12,
                "housing_cap": self.housing,
                "peasants_available": self.population - filled,
                "total_food": sum(map(self.stock, documented.FOODS)),
                "months_of_food": 0,
                "rationing": self.rations,
                "food_types_eaten": sum(bool(self.stock(food)) for food in documented.FOODS),
                "upcoming_popularity": factors["food"] + factors["tax"],
                "church_bonus": 25 * len(self.of(36, 37, 38)),
                "tax_amount": self.tax_amount,
                "popularity_factors": factors,
            },
            "storage": self._storage(),
            "buildings": Counter(str(b["type"]) for b in self.buildings if b["type"] != documented.SIGNPOST),
            "jobs": {"needed": needed, "filled": filled, "open": needed - filled},
            "starting_goods_to_come": {GOODS[int(good)].name: n for good, n in self.to_come.items() if n},
        }

    def _storage(self):
        def entry(building, amount, capacity):
            return {
                "tile": [building["x"], building["y"]],
                "amount": amount,
                "capacity": capacity if amount else 0,
            }

        def filled(kind, goods, capacity):
            total = sum(map(self.stock, goods))
            return [
                entry(building, max(0, min(capacity, total - index * capacity)), capacity)
                for index, building in enumerate(self.of(kind))
            ]

        contents = [*self.piles(), *[(None, 0)] * len(self.of(STOCKPILE))]
        return {
            "piles": [
                entry(building, amount, 48) | {"good": good and GOODS[good].name}
                for building, (good, amount) in zip(self.of(STOCKPILE), contents, strict=False)
            ],
            "granaries": filled(GRANARY, documented.FOODS, 250),
            "armories": filled(documented.ARMORY, documented.ARMS, 50),
            "truncated": False,
        }

    def covered(self):
        return {tile: b for b in self.buildings for tile in square(b["x"], b["y"], b["size"])}

    def region(self, x0, y0, w, h):
        tiles, covered = [(x, y) for y in range(y0, y0 + h) for x in range(x0, x0 + w)], self.covered()
        signs = [ground(*tile) for tile in tiles]
        layers = {
            "structure": [covered[tile]["id"] if tile in covered else 0 for tile in tiles],
            "organism": [int(sign == "T") for sign in signs],
            "logic": [documented.TILES[sign][0] for sign in signs],
            "logic2": [documented.TILES[sign][1] for sign in signs],
            "height": [height(*tile) for tile in tiles],
            **dict.fromkeys(("occupancy", "walk", "gfx"), [0] * len(tiles)),
        }
        types = {b["id"]: b["type"] for b in self.buildings}
        box = {"x0": x0, "y0": y0, "w": w, "h": h}
        return box | {"stable": True, "layers": layers, "structure_types": types, "signpost_radius": 7}

    def summary(self):
        signs = GROUND | {
            tile: "K" if b["type"] == documented.KEEP else "B" for tile, b in self.covered().items()
        }
        rows = []
        for y in range(800):
            half = REACH - abs(y - MIDDLE)
            inside = [signs.get((x, y), ".") for x in range(MIDDLE - half, MIDDLE + half + 1)]
            runs = "".join(f"{sign}{len(list(run))}" for sign, run in groupby(inside))
            rows.append(f"_{MIDDLE - half}{runs}_{799 - MIDDLE - half}" if inside else "_800")
        low, high = MIDDLE - REACH, MIDDLE + REACH
        return {"size": 800, "rows": rows, "bounds": {"x0": low, "y0": low, "x1": high, "y1": high}}
