"""The kind and the remedy of a server's error: by its status and codes first, and by its words second."""

import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

from longplay.producers.models.error_body import ErrorBody
from longplay.producers.models.provider import FailureKind, ProviderError
from longplay.schemas.model import Reply
from longplay.schemas.text import encodable, one_line

MODEL_FACING = False
_SEARCHED_CHARS = 2000  # Past its start, an error tends to repeat the request, whose words are not a cause.
_TIMEOUTS = (408, 504, 524)  # The model may have gone on working behind a gateway that gave up.
_PASSING = (408, 409, 423, 425, 429, 498, 499)
_NEVER_SIZE = (401, 403, 404, 405, 407, 410, 415, 451, 501)

# For an error inside a 200, the status that its code stands for.
_STATUS_OF_CODE = {
    r"request_too_large|context_length_exceeded|exceed_context_size_error|\w*context_window_exceeded": 413,
    r"authentication_error|invalid_api_key|unauthenticated": 401,
    r"permission_(error|denied)": 403,
    r"not_found(_error)?|model_not_found": 404,
    r"rate_limit\w*|resource_exhausted|too_many_requests\w*": 429,
    r"overloaded\w*|\w*unavailable\w*|server_is_overloaded|slow_down": 503,
    r"timeout\w*|deadline_exceeded": 504,
    r"invalid_\w+|\w*image_\w+|\w+_policy\w*|bad_?request\w*": 400,
}
WINDOW_FILLED = "The reply filled the model's context window."  # A provider's error for such a stop.

# No status tells these apart: an empty balance is a 429 at OpenAI and a 400 at Anthropic.
_BALANCE_CODE = r"insufficient_(quota|credits?|balance|funds)|billing_(error|not_active)|arrearage"
_BALANCE = r"insufficient[_ ](quota|credits?|balance|funds)|balance is (too low|insufficient)|out of credits"
_SPEND_LIMIT_CODE = r"\w*spend_limit_(reached|exceeded)|billing_hard_limit\w*|budget_exceeded"
_SPEND_LIMIT = (
    r"reached your specified (workspace )?api usage limits|key limit exceeded|billing.hard.limit"
    r"|(reached|exceeded) (its|your|the) (\w+ )?spend(ing)? (limit|cap)"
)
_RATE_LIMIT = r"rate[_ -]?limit|per (second|min|hour)|\b[rt]pm\b|(try again|retry) (in|after|shortly)"
# Alibaba's limit on tokens a minute has the code that OpenAI gives to an empty balance.
_PASSING_QUOTA = r"in_flight_budget_exhausted|allocated quota exceeded|error-code#token-limit"

_KEY = r"authentication_error|(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid"
_VISION = (
    r"image inputs? (is|are) not supported|not support (image|vision|multimodal)|support image input"
    r"|missing data required for image input|not a multimodal model|unknown variant .image_url"
    r"|image_url is only supported by|at most 0 image"
)
_SIZE = (
    r"context[_ ](length|window|size|limit)|request[_ ](entity )?too[_ ]large|maximum (prompt|model) length"
    r"|\b(prompt|input|messages?|conversation|payload)( \(.{0,20}\))? (is |are |was )?too (long|large)"
    r"|\b(prompt|input)( length| tokens?| token count)?( \(.{0,20}\))? exceed"
    r"|exceeded model token limit|reduce the length of the messages|max_new_tokens. must be <="
    r"|too many (images|input tokens|total text bytes)|number of images.{0,40}exceed"
    r"|(at most|up to|more than|maximum of) [1-9]\d* image|only supports one image"
)
_OUTPUT_LIMIT = r"max_(completion_|new_|output_)?tokens|in the (completion|output)|\d output tokens"
_REFUSED_FIELD = r"not (supported|permitted|allowed|support)|unsupported|unknown|unrecognized|unexpected"
_STREAM = r"\bstream(ing|_options)?\b"
_CANNOT_STREAM = (
    rf"{_STREAM}.{{0,60}}({_REFUSED_FIELD}|must be false)|({_REFUSED_FIELD}|verified to).{{0,60}}{_STREAM}"
)

_ADD_CREDIT = "Add credit to the account."
_RAISE_LIMIT = "Raise the account's spend limit, or wait until it resets."
_NO_VISION = "Run this model with --no-vision."
_LESS_OUTPUT = "The output limit counts against the window: lower --max-output-tokens."

# Words that name a mistake in the set-up, and the remedy. These come as a 500, which no wait mends.
_LASTING = {
    _VISION: _NO_VISION,
    r"requires more system memory": "Give a smaller --context-tokens, or use a smaller model.",
    r"requires --jinja": "Start the server with --jinja.",
}
# These come as a 4xx.
_REFUSED = _LASTING | {
    _CANNOT_STREAM: "Put `extra_body = { stream = false }` in the model's settings.",
    r"use .max_completion_tokens": "Put max_completion_tokens in the model's extra_body.",
    r"not support tools|support tool use": "Choose a model that can call tools.",
}

_BAD_CALL_CODE = r"tool_use_failed|output_parse_failed|invalid_tool_generation|malformed_function_call"
# Words that can only be about what the model wrote.
_BAD_CALL = (
    r"error parsing tool call|failed to parse input at pos|model produced (output that does not|invalid seq)"
    r"|unexpected tokens remaining in message header|while expecting start token"
    r"|unexpected eos while waiting for message header|malformed_function_call"
    r"|invalid (tool generation|function calling output)|failed to call a function"
    r"|tool call validation failed|validation errors? for list\[function"
    r"|model (generated|produced) an? (invalid|malformed) (tool|function)"
)
# In a 4xx these could be about the request. All but the first are from Ollama's parsers, which name no cause.
_BAD_CALL_IN_A_500 = (
    r"(failed to|unable to|could not|couldn't|cannot) parse (\w+('s)? ){0,2}(tool|function)[ _]call"
    r"|^(xml syntax error|expected element type <function>|failed to parse xml|empty function name)"
    r"|^failed to parse json: (invalid character|unexpected end of json|json: cannot unmarshal)"
    r"|^(tool '[^']*' not found|incomplete glm tool call|mismatched arg_key|(parse|undeclared) glimmer)"
)
# llama.cpp says the first two of the history that it was sent.
_ABOUT_THE_REQUEST = (
    r"tool call arguments as json: \[json\.exception|failed to parse (messages|tools)"
    r"|messages(\[|\.)\d|\bin (the )?(history|messages)|['\"]loc['\"]"
)


class _Diagnosis(NamedTuple):
    kind: FailureKind
    remedy: str = ""
    may_be_size: bool = False


def from_response(
    status: int, headers: Mapping[str, str], body: Any, key: str, key_remedy: str
) -> ProviderError:
    """The failure in a response, which may have the status 200. `body` is its JSON, or else its text."""
    error, wait = ErrorBody(body), retry_after(headers)
    meant = _meant_status(status, error)
    diagnosis = _lack_of_money(meant, error, wait is not None) or _by_status(meant, error.words, key_remedy)
    where = f"HTTP {status}" if status >= 300 else f"An error inside HTTP {status}"
    return ProviderError(
        diagnosis.kind,
        f"{where}: {redact(error.words, [key])} {diagnosis.remedy}".strip(),
        may_be_size=diagnosis.may_be_size,
        free=status >= 300 and status not in _TIMEOUTS,
        refuses_key=diagnosis.remedy == key_remedy,
        retry_after=wait,
    )


def diagnose(text: str, key_remedy: str) -> tuple[FailureKind, str] | None:
    """The kind of failure and its remedy, if words that came with no status name a known cause."""
    if money := _lack_of_money(400, ErrorBody(text), told_to_wait=False):
        return money.kind, money.remedy
    diagnosis = _refusal(400, text, key_remedy)
    is_known = diagnosis.kind == "overflow" or not diagnosis.may_be_size
    if _says(_RATE_LIMIT, text) or not is_known:
        return None
    return diagnosis.kind, diagnosis.remedy


def malformed_call(status: int, body: Any, key: str) -> Reply | None:
    """The malformed reply, if the error really reports a tool call that the model wrote wrongly."""
    error = ErrorBody(body)
    meant = _meant_status(status, error)
    if meant not in (400, 422, 424, 500, 502):
        return None
    is_labelled = error.generation is not None or _has_code(_BAD_CALL_CODE, error.codes)
    if not (is_labelled or _blames_model(meant, error)):
        return None
    written = error.generation or next(filter(None, map(_generation_in, error.messages)), "")
    detail = f"The server could not parse the model's tool call: {error.words}"
    return Reply("malformed", encodable(written), detail=redact(detail, [key]))


def _blames_model(status: int, error: ErrorBody) -> bool:
    """Whether the server says that it could not parse what the model wrote."""
    pattern = f"{_BAD_CALL}|{_BAD_CALL_IN_A_500}" if status >= 500 else _BAD_CALL
    # What the model wrote may hold any words, so only the server's own are read.
    own = [re.split(r"raw='|(?<=at pos )", message, maxsplit=1)[0] for message in error.messages]
    return any(_says(pattern, text) for text in own) and not _says(_ABOUT_THE_REQUEST, " ".join(own))


def _generation_in(message: str) -> str:
    """What the model wrote, where Ollama or llama.cpp quotes it in a message."""
    if "raw='" in message:
        return message.partition("raw='")[2].rsplit("', err=", 1)[0]
    quoted = re.search(r"at pos \d+: (.*)", message, re.DOTALL)
    return quoted[1] if quoted else ""


def _meant_status(status: int, error: ErrorBody) -> int:
    """The response's status. An error inside a success has the one that its code means, or else 500."""
    if status >= 300:
        return status
    if error.messages[0] == WINDOW_FILLED:
        return 413
    named = (meant for code, meant in _STATUS_OF_CODE.items() if _has_code(code, error.codes))
    return error.status or next(named, 500)


def _lack_of_money(status: int, error: ErrorBody, told_to_wait: bool) -> _Diagnosis | None:
    """The diagnosis, if the error is about credit. That of a gateway's upstream is not the user's."""
    if _says(_PASSING_QUOTA, error.words) or (status == 402 and told_to_wait):
        return _Diagnosis("transient")
    if _has_code(_SPEND_LIMIT_CODE, error.own_codes):
        return _Diagnosis("fatal", _RAISE_LIMIT)
    if status == 402 or _has_code(_BALANCE_CODE, error.own_codes):
        return _Diagnosis("fatal", _ADD_CREDIT)
    if status >= 500 or told_to_wait or _says(_RATE_LIMIT, error.messages[0]):
        return None
    if _says(_SPEND_LIMIT, error.messages[0]):
        return _Diagnosis("fatal", _RAISE_LIMIT)
    return _Diagnosis("fatal", _ADD_CREDIT) if _says(_BALANCE, error.messages[0]) else None


def _by_status(status: int, words: str, key_remedy: str) -> _Diagnosis:
    if status in _PASSING:
        return _Diagnosis("transient", may_be_size=status == 429 and _says(_SIZE, words))
    if status < 500 or status == 501:
        return _refusal(status, words, key_remedy)
    if remedy := _remedy(_LASTING, words):
        return _Diagnosis("fatal", remedy)
    return _Diagnosis("transient", may_be_size=status == 500 or _says(_SIZE, words))


def _refusal(status: int, words: str, key_remedy: str) -> _Diagnosis:
    """The diagnosis of an error that is not passing trouble by its status."""
    if status == 401 or _says(_KEY, words):
        return _Diagnosis("rejected", key_remedy)
    names_output_limit = _says(_OUTPUT_LIMIT, words)
    if status == 413 or (400 <= status < 500 and _says(_SIZE, words)):
        return _Diagnosis("overflow", _LESS_OUTPUT if names_output_limit else "")
    if remedy := _remedy(_REFUSED, words):
        return _Diagnosis("rejected", remedy)
    if status == 403:
        return _Diagnosis("rejected", f"The key may lack access to this model. {key_remedy}")
    if status in (404, 405) or status < 400:
        return _Diagnosis("rejected", "Check the model's name and --base-url.")
    remedy = "Check --max-output-tokens." if names_output_limit else ""
    return _Diagnosis("rejected", remedy, may_be_size=status not in _NEVER_SIZE)


def _remedy(remedies: Mapping[str, str], words: str) -> str:
    return next((remedy for pattern, remedy in remedies.items() if _says(pattern, words)), "")


def _says(pattern: str, words: str) -> bool:
    return bool(re.search(pattern, words[:_SEARCHED_CHARS], re.IGNORECASE))


def _has_code(pattern: str, codes: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, code[:100], re.IGNORECASE) for code in codes)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `Retry-After-Ms`, or from `Retry-After` as a number or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", value):
            return float(value) / per_second
    try:
        if not (then := parsedate_tz(headers.get("retry-after", ""))):
            return None
        sent = parsedate_tz(headers.get("date", ""))
        return max(0, mktime_tz(then) - (mktime_tz(sent) if sent else time.time()))
    except (ValueError, OverflowError):
        return None


def redact(text: str, secrets: Iterable[str]) -> str:
    """One line, without the secrets."""
    return one_line(without_secrets(text, secrets))


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with `[key]` for each of them, and for anything shaped like a key."""
    for secret in filter(None, secrets):
        pattern = re.escape(secret)
        text = re.sub(pattern if len(secret) >= 8 else rf"\b{pattern}\b", "[key]", text)
    return re.sub(r"\bsk-[\w*-]{8,}", "[key]", text)
