"""Results as the view `screen` gives them: with nothing that was read from the game's state."""

from dataclasses import replace

from longplay.producers.game import Result

_SEEN = "See the screenshot."
_WITHOUT_DETAIL = {"ok": "Done.", "partial": "Only some of it was done.", "failed": "It did not go through."}


def narrowed(result: Result, with_picture: bool) -> Result:
    """The result with only the words that its game gave for this view. Narrowing it again changes nothing."""
    if result.screen is None and result.status in _WITHOUT_DETAIL:
        is_ok = result.status == "ok"
        result = replace(
            result,
            screen=_SEEN if is_ok and with_picture else _WITHOUT_DETAIL[result.status],
            remedy="" if is_ok else "Look before you try again.",
            halt="",
        )
    text = result.text if result.screen is None else result.screen
    was_played = result.status in _WITHOUT_DETAIL
    return replace(result, text=text, picture=result.picture or (with_picture and was_played))
