"""Pokémon Red, on a cartridge of our own. The addresses here have the names of pret/pokered's symbols."""

import pytest

from longplay.ops.config import plugins
from longplay.producers import phrases
from longplay.producers.contract.suite import examine
from stand_ins.game_boy_slides import standing_in
from support.contract import failures, keeps_the_contract

GAME = plugins.find_game("pokemon-red")
TILE_MAP, FACING, STATUS_FLAGS_6, EVENT_FLAGS, IS_IN_BATTLE = 0xC3A0, 0xC109, 0xD732, 0xD747, 0xD057
PLAYER_NAME, RIVAL_NAME, PLAYER_MONEY, OBTAINED_BADGES = 0xD158, 0xD34A, 0xD347, 0xD356
CUR_MAP, Y_COORD, X_COORD, POKEDEX_OWNED, POKEDEX_SEEN = 0xD35E, 0xD361, 0xD362, 0xD2F7, 0xD30A
PARTY_COUNT, PARTY_MON_1, PARTY_MON_2, PARTY_MON_NICKS, NUM_BAG_ITEMS = 0xD163, 0xD16B, 0xD197, 0xD2B5, 0xD31D
ENEMY_MON_NICK, ENEMY_MON_HP, ENEMY_MON_STATUS, ENEMY_MON_LEVEL = 0xCFDA, 0xCFE6, 0xCFE9, 0xCFF3
SIGNS = dict(zip("┌─┐│ @▶▼!", b"\x79\x7a\x7b\x7c\x7f\x50\xed\xee\xe7", strict=True))


def coded(text):
    return [SIGNS.get(letter) or ord(letter) + 0x3F for letter in text]


def screen(rows):
    return {TILE_MAP: coded("".join(rows.get(number, "").ljust(20) for number in range(18)))}


def said(first, second=""):
    return screen({12: f"┌{'─' * 18}┐", 14: f"│{first:18}│", 16: f"│{second:18}│"})


def menu(*entries):
    return screen({0: "┌────────┐"} | {2 + 2 * row: f"│{entry}" for row, entry in enumerate(entries)})


def event(number):
    return {EVENT_FLAGS + number // 8: [1 << number % 8]}


def pokemon(at, species, level, hp, status, moves, pp):
    stats = {at + 1: hp.to_bytes(2, "big"), at + 4: [status], at + 33: [level, 1, 44]}
    return {at: [species], at + 8: moves, at + 29: pp, **stats}


BEDROOM = {
    **screen({}),
    PLAYER_NAME: coded("RED@ASH@"),
    RIVAL_NAME: coded("BLUE@"),
    PLAYER_MONEY: [0x00, 0x30, 0x00],
    CUR_MAP: [38],
    Y_COORD: [6, 3],
    STATUS_FLAGS_6: [1],
}
NAMING = [menu("▶NEW NAME", "RED"), menu("NEW NAME", "▶RED"), said("Right!")]
OPENING = [screen({}), menu("▶NEW GAME"), said("I am OAK"), *NAMING, *NAMING, BEDROOM]
FIRST_STEPS = [{X_COORD: [2], FACING: [8]}, menu("ITEM", "SAVE")]


@pytest.fixture
def showing(play, tmp_path):
    return lambda *slides, scenario=0: play(standing_in(GAME, slides, tmp_path), scenario)


@pytest.mark.heavy
def test_it_keeps_the_contract(tmp_path):
    game = standing_in(GAME, [*OPENING, *FIRST_STEPS], tmp_path)

    assert keeps_the_contract(game) == {"notices a crash"}


@pytest.mark.parametrize(
    ("change", "failed"), [({}, set()), ({PLAYER_MONEY: [0x30]}, {"what it begins with"})]
)
def test_the_first_run_check_plays_the_opening_and_notices_a_wrong_field(tmp_path, change, failed):
    findings = examine(standing_in(GAME, [*OPENING[:-1], BEDROOM | change, *FIRST_STEPS], tmp_path))

    first = [next(findings) for _ in range(2 + len(GAME.definition.checks))]
    findings.close()

    assert first[-1].name == "the menu"
    assert failures(first).keys() == failed


def test_before_a_new_game_no_byte_scores_or_is_shown(showing):
    played = showing({0xC100: [0xFE] * 0x1E00})
    seen = played.look()

    assert played.stats == {"milestones": 0, "badges": 0, "champion": 0}
    assert not played.session.read().game_over
    assert [name for name, value in seen.items() if value] == ["stats"]


def test_it_shows_the_place_the_party_the_bag_and_the_story(showing):
    later = {
        CUR_MAP: [59],
        PLAYER_MONEY: [0x12, 0x34, 0x56],
        OBTAINED_BADGES: [0b101],
        POKEDEX_OWNED: [0b11, *[0] * 17, 0b1100_0000],
        POKEDEX_SEEN: [0xFF, 1],
        PARTY_COUNT: [2],
        **pokemon(PARTY_MON_1, 0x99, 12, 258, 0, [33, 45, 0, 0], [0xC0 | 35, 40]),
        **pokemon(PARTY_MON_2, 0x54, 9, 0, 3, [84], [30]),
        PARTY_MON_NICKS: coded("Leafy@@@@@@Sparky@"),
        NUM_BAG_ITEMS: [2, 0x04, 5, 0xC4, 1, 0xFF],
        **event(0x25),
        **event(0x69),  # A museum ticket, which the game takes back.
    }

    seen = showing(BEDROOM, later).press("a")

    counts = {"milestones": 3, "badges": 2, "champion": 0, "owned": 3, "seen": 9, "levels": 21}
    assert seen["stats"] == counts | {"money": 123456, "map": 59, "x": 3, "y": 6}
    assert (seen["location"], seen["player"], seen["rival"]) == ("Mt. Moon 1F", "RED", "BLUE")
    assert [list(member.values()) for member in seen["party"]] == [
        [0, "BULBASAUR", "Leafy", 12, 258, 300, "fine", ["TACKLE", "GROWL", "-", "-"], [35, 40, 0, 0]],
        [1, "PIKACHU", "Sparky", 9, 0, 300, "asleep", ["THUNDERSHOCK", "-", "-", "-"], [30, 0, 0, 0]],
    ]
    assert [(item["item"], item["quantity"]) for item in seen["items"]] == [("POKé BALL", 5), ("HM01", 1)]
    assert (seen["badge_names"], seen["story"]) == (["Boulder", "Thunder"], ["received the Pokédex"])


def test_the_enemy_is_shown_only_once_the_screen_names_it(showing):
    bytes_of_it = {ENEMY_MON_NICK: coded("ONIX@"), ENEMY_MON_HP: [0, 20], ENEMY_MON_STATUS: [8]}
    played = showing(
        BEDROOM | bytes_of_it | {ENEMY_MON_LEVEL: [14, 0, 35], IS_IN_BATTLE: [2]}, screen({0: " ONIX"})
    )

    before, after = played.look(), played.press("a")

    assert (before["battle"], before["enemy"]) == ("trainer", None)
    assert after["enemy"] == {"name": "ONIX", "level": 14, "hp": 20, "max_hp": 35, "status": "poisoned"}


def test_each_page_of_dialogue_is_told_once_and_a_menu_is_only_on_the_screen(showing):
    pages = [said("Hel"), said("Hello", "there"), said("Hello", f"{'there':17}▼"), said("Bye!")]
    played = showing(BEDROOM, *pages, screen({12: "┌───────┌──────────┐", 14: "│       │▶FIGHT"}))

    seen = played.press(*"aaaaa")

    assert (seen["messages"], seen["screen_text"]) == (["Hello there", "Bye!"], ["▶FIGHT"])
    assert "messages" not in played.look()


@pytest.mark.parametrize(("scenario", "last"), [(0, event(0x901)), (1, {OBTAINED_BADGES: [1]})])
def test_a_scenario_ends_at_its_win(showing, scenario, last):
    played = showing(BEDROOM, last, scenario=scenario)
    assert not played.session.read().game_over

    played.press("a")

    reading = played.session.read()
    assert (reading.game_over, reading.stats["milestones"]) == (True, 1)
    assert GAME.scenarios[scenario].win.of(reading.stats)


@pytest.mark.parametrize("pushed", [(0x39, 0), (0, 0x39)])
def test_a_crash_that_fills_the_memory_ends_the_game_and_leaves_the_score_as_it_was(showing, pushed):
    overflow = dict.fromkeys(range(57216, 53248, -128), pushed * 64)
    played = showing(BEDROOM | event(0x22), overflow, scenario=1)

    played.press("a")

    reading = played.session.read()
    assert (reading.game_over, reading.stats) == (True, {"milestones": 1, "badges": 0})


def test_the_chord_that_resets_the_game_cannot_be_pressed(showing):
    assert showing(BEDROOM).call("press", buttons=["select+start+b+a"]).status == "invalid"


def test_its_words_are_looked_for_in_its_folder():
    assert "longplay.producers.games.pokemon_red" in phrases.of_game(GAME)
