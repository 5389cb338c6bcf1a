"""A question that the player could not foresee stops the rest of a reply."""

import pytest

from longplay.producers.backends.terminal.game import load_profile, try_profile
from longplay.producers.backends.terminal.profile import digest
from longplay.producers.games.trek import GAME
from longplay.producers.games.warsim import GAME as WARSIM
from support.runs import calls


@pytest.mark.parametrize(
    "screen",
    [
        "Really attack the guard? [yn]",
        "Overwrite (Y/n)?",
        "Pay the toll, yes or no?",
        "Go on? (y)es (n)o",
        "A stranger knocks.  Do you let him in?",
        "Spock: Shall we cancel our rest period:",
        "Hire him?\n1) Yes\n2) No\n",
        "Hire him?\n 1. Yes (50 gold)\n 2. No\n\n>",
        "Hire him? 1) Yes  2) No",
        "Hire him?\n1) Yes\n2) No\n3) Haggle\n>",
        "Will you pay or not?",
    ],
)
def test_a_question_of_yes_or_no_is_unexpected_in_any_profile(screen):
    assert try_profile(WARSIM, screen)["unexpected"] == screen.strip().splitlines()[-1]


@pytest.mark.parametrize(
    "screen",
    [
        "Course:",
        "What do you want to do?",
        "How many will you buy?",
        "Which way (n/s/e/w)?",
        "Enter x, y, n:",
        "Are you sure (y/n)? y\nDone.\nOrders>",
        "1) Yes\n2) No\n1\nHe is hired.\n1) Army\n2) Taxes",
        "Press any key to continue",
        "Do you want to (b)uy, (s)ell or (t)ravel?",
        "Will you go north or south?",
        "Are you sure (y/n)? y\nDone.\n>",
    ],
)
def test_any_other_prompt_takes_the_next_input(screen):
    assert try_profile(WARSIM, screen)["unexpected"] is None


@pytest.mark.parametrize("question", ["Accept (y/n)?", "Sell the farm? (yes/no)", "Are you sure?"])
def test_a_question_above_a_bare_prompt_is_unexpected(question):
    assert try_profile(WARSIM, f"A guard comes.\n{question}\n\n> ")["unexpected"] == question


def test_a_profile_adds_questions_and_exempts_them_and_only_then_has_another_build(profile):
    path = profile()
    plain = load_profile(path)
    keys = "[patterns]\nunexpected = 'Ransom>\\Z'\nexpected = 'Another \\(y/n\\)>\\Z'\n"
    path.write_text(path.read_text(encoding="utf-8").replace("[patterns]\n", keys), encoding="utf-8")
    refined, screens = load_profile(path), ("Ransom>", "Another (y/n)>")

    assert [try_profile(plain, screen)["unexpected"] for screen in screens] == [None, "Another (y/n)>"]
    assert [try_profile(refined, screen)["unexpected"] for screen in screens] == ["Ransom>", None]
    assert refined.describe().build != plain.describe().build


def test_a_stored_profile_with_resources_opens_with_the_build_that_its_runs_have(tmp_path):
    text = GAME.path.read_text()
    older = text[: text.index("# Beside its yes/no")] + text[text.index("[stats]") :]
    (path := tmp_path / "trek.toml").write_text(f'resources = ["energy", "time_left"]\n{older}')

    assert digest(load_profile(path).profile) == GAME.digest(GAME.profile) == "dbe93b93c7e4"


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        (["rest 7"], "Are you really certain that is wise:"),  # Spock.
        (["warp 10", "move 90 6"], "Are you sure that is wise:"),  # Scotty.
        (["impulse 90 5"], "Are you sure that is wise:"),
        (["move", "90", "0.1"], None),
        (["torpedo", "90", "no"], None),
        (["shield", "yes", "cloak", "no"], None),
        (["computer", "chart"], None),
    ],
)
def test_trek_halts_at_an_objection_and_not_at_a_commands_own_prompts(start, lines, question):
    session = start(GAME, 8)
    *earlier, last = [session.interact(line) for line in lines]

    assert {result.status for result in (*earlier, last)} == {"ok"}
    assert not any(result.halt for result in earlier)
    assert f'asked "{question}"' in last.halt if question else last.halt == ""


def test_trek_halts_when_it_asks_again_for_phaser_energy(start):
    session = start(GAME, 8)
    for line in ("shield down", "computer move 0 4 5 5", "no"):
        session.interact(line)

    first, again, fired = (session.interact(line) for line in ("phasers automatic", "99999", "10"))

    assert first.text.endswith("Units to fire:") and again.text.endswith("Units to fire:")
    assert [bool(result.halt) for result in (first, again, fired)] == [False, True, False]


def test_a_reply_does_not_answer_treks_offer_to_raise_shields(play):
    lines = ["shield down", "computer move 0 4 5 5", "no", "srscan"]
    reply = calls(*(("interact", {"text": line}) for line in lines))

    *_, arrival, skipped, also = play([reply], game=GAME, seed=8, max_turns=1, max_actions=4).results

    assert arrival.status == "ok" and arrival.text.endswith("Do you want them up:")
    assert (skipped.status, also.status) == ("refused", "refused")
    assert "Do you want them up" in skipped.text
