"""The map as text, drawn from tiles that the test lays out, and what the script reads from it."""

from types import SimpleNamespace

from longplay.producers.games.micropolis import baseline, view

CENTRE, POWERED = 0x400, 0x8000
HOMES, HOSPITAL, CHURCH, SHOPS, PARK, FOUNTAIN = 396, 405, 414, 423, 40, 840  # The first tile of each.


def building(first, x, y, power=POWERED):
    tiles = {(x + i % 3, y + i // 3): first + i for i in range(9)}
    tiles[x + 1, y + 1] |= CENTRE | power
    return tiles


def drawn(laid, width=120, height=100):
    tiles = [[laid.get((x, y), 0) for y in range(100)] for x in range(120)]
    session = SimpleNamespace(fields=lambda: {"tiles": tiles})
    return view.TOOL.run(session, view.MapArea(0, 0, width, height)).text


def street(kinds, green):
    laid = {(12, 1): PARK, (13, 1): green}
    for number, first in enumerate(kinds):
        laid |= building(first, 3 * number, 0, power=POWERED if number % 2 else 0)
    return laid


def test_hospitals_churches_and_fountains_have_letters_of_their_own():
    text = drawn(street([HOMES, HOSPITAL, CHURCH, SHOPS], FOUNTAIN), 14, 2)

    assert text.splitlines()[2:4] == [" 0 rrrxxxxxxccc..", " 1 rRrxXxxXxcCc,u"]


def test_the_script_reads_them_as_homes_and_parks():
    changed = baseline._City(drawn(street([HOMES, HOSPITAL, CHURCH, SHOPS], FOUNTAIN)))
    plain = baseline._City(drawn(street([HOMES, HOMES, HOMES, SHOPS], PARK)))

    assert (changed.tiles, changed.powered) == (plain.tiles, plain.powered)
    assert {x for x, _ in changed.powered} == {3, 4, 5, 9, 10, 11}


def test_buildings_without_power_are_counted_and_all_in_the_part_are_listed():
    laid = {}
    for x in range(0, 120, 3):
        for y in range(0, 30, 3):
            laid |= building(HOMES, x, y, power=0)

    counts, places = drawn(laid, 60, 30).splitlines()[-1].split(". ")

    assert counts == "Without power, or too new to tell: 400 in the city, 200 in this part"
    assert len(places.split()) == 200
    assert drawn(building(HOMES, 0, 0)).endswith("too new to tell: none")
