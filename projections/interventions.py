"""What people did to a run after it began, in the words of its scorecard."""

from collections.abc import Iterator

from longplay.schemas import events

MODEL_FACING = False


def interventions_in(data: events.Body, start: events.RunStarted) -> Iterator[str]:
    """A sentence on the event, if it is an intervention."""
    match data:
        case events.PersonIntervened(reason=reason):
            yield reason
        case events.StopRequested(ending="stopped", reason=reason):
            yield f"Stopped. {reason}"
        case events.RunResumed() as resumed:
            changes = list(_changes(resumed, start))
            if changes or resumed.reason:
                how = f" with {' and '.join(changes)}" if changes else ""
                yield f"Resumed{how}. {resumed.reason or 'No reason was given.'}"


def _changes(resumed: events.RunResumed, start: events.RunStarted) -> Iterator[str]:
    if resumed.max_cost:
        yield f"the cost cap set to ${resumed.max_cost:g}"
    if resumed.longplay not in (None, start.longplay):
        yield f"Longplay {resumed.longplay}"
    if resumed.wording not in (None, start.wording):
        yield "other wording" if start.wording else "wording that may differ from its start"
    if resumed.request_timeout:
        yield f"the request timeout set to {resumed.request_timeout:g} s"
    if resumed.context_tokens:
        yield f"the context set to {resumed.context_tokens:,} tokens"
    if resumed.max_output_tokens:
        yield f"the output limit set to {resumed.max_output_tokens:,} tokens"
    for name, window in resumed.windows.items():
        yield f"the window of {name} set to {window:,} tokens"
    if resumed.no_vision:
        yield "vision turned off"
