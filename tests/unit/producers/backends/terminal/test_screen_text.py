"""A question that the player could not foresee stops the rest of a reply."""

import pytest

from longplay.producers.backends.terminal.game import load_profile, try_profile
from longplay.producers.games.warsim import GAME as WARSIM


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
