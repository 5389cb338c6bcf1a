"""The rule for the events that a game's own code logs, through `Launch.post`."""

from longplay.schemas import envelope, events
from longplay.schemas.errors import LongplayError

MODEL_FACING = False


class BadPostError(LongplayError):
    """A game posted an event that its host cannot publish."""


def check_post(body: events.Body) -> None:
    """Raises BadPostError. The rule is the same on every broker, whichever user the host signs in as."""
    if type(body) not in events.written_by("host"):
        kind = getattr(body, "kind", type(body).__name__)
        raise BadPostError(
            f"The game posted {kind}, which a host may not write. "
            "Post game.noted, game.faulted or game.recovered in its place."
        )
    try:
        envelope.encode_data(body)
    except (LongplayError, TypeError) as error:
        raise BadPostError(f"The game posted an event that cannot be stored. {error}") from None
