import pytest

from longplay.broker.system.polling import poll


def answers(*given):
    """A look that gives each answer in turn, and raises those that are errors."""
    waiting = list(given)

    def look():
        answer = waiting.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return answer

    return look


def test_the_first_true_value_is_returned():
    assert poll(answers(None, 0, "found", "later"), 60, interval=0) == "found"


def test_one_look_is_taken_after_the_deadline():
    assert poll(answers("found"), 0) == "found"
    assert poll(answers(False, "too late"), 0) is None


def test_only_the_named_errors_are_waited_out():
    assert poll(answers(KeyError(), "found"), 60, interval=0, ignore=(KeyError,)) == "found"
    with pytest.raises(ValueError, match="other"):
        poll(answers(ValueError("other"), "found"), 60, interval=0, ignore=(KeyError,))
