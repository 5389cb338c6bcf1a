"""The body of a request that an outside agent sent to its model through the meter."""

from longplay.schemas.base import Value


class MeteredRequest(Value, frozen=True):
    """What the log keeps of a metered request."""

    other_tools: tuple[str, ...] = ()  # The tools that it offers the model, apart from Longplay's.
