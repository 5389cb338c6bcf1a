"""A level in words."""

from longplay.producers.games.nethack.level import Level, Square

LEGEND = {
    "-": ("terrain", "wall", "wall"),
    "|": ("terrain", "wall", "wall"),
    ".": ("terrain", "floor", "floor"),
    "'": ("terrain", "doorway", "doorway"),
    "+": ("terrain", "closed door", "closed door"),
    "#": ("terrain", "corridor", "corridor"),
    "{": ("terrain", "fountain", "fountain"),
    ">": ("terrain", "staircase down", "staircase down"),
    "%": ("object", "an apple", "staircase up"),
    "d": ("monster", "jackal", "floor"),
    "f": ("monster", "tame kitten", "floor"),
    "@": ("monster", "dwarven valkyrie", "floor"),
}
ROOM = ["-----", "+@f.'###", "|d.%|", "-----"]


def level(rows, visited=()):
    squares = {
        (8 + x, 3 + y): Square(symbol, *LEGEND[symbol])
        for y, row in enumerate(rows)
        for x, symbol in enumerate(row)
        if symbol != " "
    }
    hero = next(place for place, square in squares.items() if square.symbol == "@")
    return Level(squares, hero, {hero, *visited})


def test_a_room_is_told_with_places_directions_and_a_ruler():
    assert level(ROOM).words().splitlines() == [
        "You are at (9,4), on: floor.",
        "Adjacent: north wall; northeast wall; east tame kitten; southeast floor; south jackal; "
        "southwest wall; west closed door; northwest wall.",
        "Monsters: jackal at (9,5), adjacent south; tame kitten at (10,4), adjacent east.",
        "Objects: an apple at (11,5), 2 east 1 south.",
        "Features: staircase up at (11,5), 2 east 1 south.",
        "Unexplored beyond: closed door at (8,4), adjacent west; corridor at (15,4), 6 east.",
        "Map:",
        " x 0 1",
        " y 89012345",
        " 3 -----",
        " 4 +@f.'###",
        " 5 |d.%|",
        " 6 -----",
    ]


def test_a_dead_end_that_was_visited_is_explored():
    assert "corridor at" not in level(ROOM, visited=[(15, 4)]).words()


def test_neither_the_hero_nor_a_pet_is_a_threat():
    assert level(ROOM).threats() == ["jackal"]


def test_a_long_list_is_cut_but_keeps_the_stairs():
    words = level(["@" + "{" * 20 + ">"]).words()
    assert "; staircase down at (29,3), 21 east; and 8 further away." in words
