"""What one error shows. Most wordings are from servers' sources and public bug reports."""

import json

import msgspec
import pytest

from longplay.producers.models import failures


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def routed(upstream, code=400):
    """OpenRouter's wrapping of its provider's error."""
    raw = upstream if isinstance(upstream, str) else json.dumps(upstream)
    return error("Provider returned error", code=code, metadata={"raw": raw, "provider_name": "Some"})


def sort(status, body, headers=()):
    return failures.from_response(status, dict(headers), body, "", "Check KEY.")


@pytest.mark.parametrize(
    ("statuses", "kind", "may_be_size"),
    [
        ((400, 414, 422, 424, 431), "rejected", True),
        ((301, 307, 401, 403, 404, 405, 501), "rejected", False),
        ((413,), "overflow", True),
        ((402,), "fatal", False),
        ((200, 500), "transient", True),
        ((408, 409, 425, 429, 502, 503, 504, 529), "transient", False),
    ],
)
def test_unknown_words_are_sorted_by_status_and_quoted(statuses, kind, may_be_size):
    for status in statuses:
        found = sort(status, error("Das geht nicht."))

        assert (found.kind, found.may_be_size) == (kind, may_be_size), status
        assert "Das geht nicht." in str(found)


@pytest.mark.parametrize(
    ("code", "kind", "may_be_size"),
    [
        (400, "rejected", True),
        ("429", "transient", False),
        (502, "transient", False),
        ("overloaded_error", "transient", False),
        ("rate_limit_exceeded", "transient", False),
        ("server_error", "transient", True),
        ("authentication_error", "rejected", False),
        ("invalid_request_error", "rejected", True),
        ("context_length_exceeded", "overflow", True),
        ("insufficient_quota", "fatal", False),
    ],
)
def test_an_error_inside_a_success_is_sorted_by_its_code(code, kind, may_be_size):
    found = sort(200, {"code": code, "message": "No."})

    assert (found.kind, found.may_be_size, found.free) == (kind, may_be_size, False)


TOO_LARGE = [
    "Prompt exceeds max length",
    "prompt is too long: 9 tokens > 8 maximum",
    "Input prompt (2716 tokens) is too long",
    "the input length exceeds the context length",
    "The input token count (9) exceeds the maximum number of tokens allowed (8).",
    "Your request exceeded model token limit: 8",
    "Context size has been exceeded.",
    "Total number of images exceeds the maximum allowed of 8.",
    "At most 4 image(s) may be provided in one prompt.",
    "Request too large for model on tokens per min (TPM)",
]


@pytest.mark.parametrize("words", TOO_LARGE)
def test_words_of_size_are_an_overflow_only_in_a_refusal(words):
    for body in (error(words), routed(error(words)), routed(words), {"detail": words}, [error(words)], words):
        assert sort(400, body).kind == "overflow"
        assert words in str(sort(400, body))
    assert sort(200, routed(words)).kind == "overflow"
    for status in (200, 429, 500, 502, 503):
        found = sort(status, error(words))
        assert (found.kind, found.may_be_size) == ("transient", True)


@pytest.mark.parametrize(
    "words",
    [
        "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is "
        "8192 tokens and your request has 3000 input tokens (8192 > 8192 - 3000).",
        "This model's maximum context length is 4096 tokens. However, you requested 5060 tokens "
        "(4036 in the messages, 1024 in the completion).",
        "This model's maximum context length is 8192 tokens. However, you requested 8192 output tokens.",
        "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000",
        "`inputs` tokens + `max_new_tokens` must be <= 4096.",
    ],
)
def test_an_output_limit_that_passes_the_window_is_named(words):
    found = sort(400, {"object": "error", "message": words, "type": "BadRequestError", "code": 400})

    assert found.kind == "overflow"
    assert words in str(found)
    assert str(found).endswith("lower --max-output-tokens.")


def test_a_prompt_that_is_too_long_by_itself_does_not_blame_the_output_limit():
    assert "--max-output-tokens" not in str(sort(400, error("prompt is too long: 9 tokens > 8 maximum")))


SPEND_LIMIT = error(
    "No more.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
)
EXTRA_FIELD = {"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted", "input": {}}


@pytest.mark.parametrize(
    ("status", "body", "kind", "remedy"),
    [
        (429, SPEND_LIMIT, "fatal", "spend limit"),
        (400, error("You have reached your specified API usage limits."), "fatal", "spend limit"),
        (403, error("Key limit exceeded (total limit)."), "fatal", "spend limit"),
        (429, error("Check your plan.", code="insufficient_quota"), "fatal", "Add credit"),
        (429, error("Insufficient balance or no resource package.", code="1113"), "fatal", "Add credit"),
        (400, error("Your credit balance is too low."), "fatal", "Add credit"),
        (500, {"error": "this model is missing data required for image input"}, "fatal", "--no-vision"),
        (200, {"error": "this model is missing data required for image input"}, "fatal", "--no-vision"),
        (500, {"error": "model requires more system memory (9 GiB)"}, "fatal", "smaller --context-tokens"),
        (500, error("tools param requires --jinja flag"), "fatal", "with --jinja"),
        (400, error("API key not valid."), "rejected", "Check KEY."),
        (403, error("No."), "rejected", "Check KEY."),
        (404, error("No."), "rejected", "--base-url"),
        (404, error("No endpoints found that support image input"), "rejected", "--no-vision"),
        (400, error("m is not a multimodal model"), "rejected", "--no-vision"),
        (400, error("At most 0 image(s) may be provided in one prompt."), "rejected", "--no-vision"),
        (400, {"error": "m does not support tools"}, "rejected", "can call tools"),
        (400, error("Unrecognized request argument supplied: stream_options"), "rejected", "stream = false"),
        (400, error("Streaming is not supported with tools."), "rejected", "stream = false"),
        (400, error("Your organization must be verified to stream."), "rejected", "stream = false"),
        (422, {"object": "error", "message": {"detail": [EXTRA_FIELD]}}, "rejected", "stream = false"),
        (400, error("Use 'max_completion_tokens' instead."), "rejected", "extra_body"),
    ],
)
def test_a_known_cause_has_its_remedy_and_is_not_taken_for_size(status, body, kind, remedy):
    found = sort(status, body)

    assert (found.kind, found.may_be_size) == (kind, False)
    assert remedy in str(found)


def test_a_spend_limit_is_not_waited_out_even_if_the_server_names_a_time():
    assert sort(429, SPEND_LIMIT, {"retry-after": "86400"}).kind == "fatal"


@pytest.mark.parametrize(
    ("status", "body", "wait"),
    [
        (402, error("Insufficient credits.", metadata={"reason": "in_flight_budget_exhausted"}), 5),
        (402, error("Insufficient credits.", metadata={"reason": "in_flight_budget_exhausted"}), None),
        (402, error("Payment required."), 5),
        (429, error("Insufficient credits for now."), 5),
        (429, error("Rate limit exceeded. Add 10 credits to raise your credit balance."), None),
        (429, error("Insufficient quota for this minute. Try again in 20s."), None),
        (429, [error("You exceeded your current quota.", status="RESOURCE_EXHAUSTED")], None),
        (429, error("Allocated quota exceeded.", code="insufficient_quota"), None),
        (429, routed(error("Insufficient balance.", code="insufficient_quota"), 429), None),
        (429, error("Over the rate limit of input tokens per minute. Reduce the prompt length."), None),
        (429, error("Too many tokens, please wait before trying again."), None),
        (503, error("Could not read the credit balance: invalid API key for the billing service."), None),
    ],
)
def test_a_passing_limit_is_waited_out_whatever_it_mentions(status, body, wait):
    found = sort(status, body, {"retry-after": str(wait)} if wait else {})

    assert (found.kind, found.may_be_size, found.retry_after) == ("transient", False, wait)
    assert "Add credit" not in str(found)


def test_nested_words_are_quoted_and_our_own_request_is_not():
    problems = [
        {"loc": ["body", "messages", 3], "msg": "Field required", "input": "Your credit balance is too low"},
        {"loc": ["body", "seed"], "msg": "Not an integer", "input": "The prompt is too long"},
    ]
    found = sort(422, {"detail": problems})

    assert found.kind == "rejected"
    assert str(found) == "HTTP 422: body.messages.3: Field required (body.seed: Not an integer)"
    assert str(sort(400, routed(routed(error("Deep.", code="odd"))))).endswith("error (Deep., odd)")
    assert str(sort(400, {"why": "Odd."})) == 'HTTP 400: {"why": "Odd."}'


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("Invalid API key", ("rejected", "Check KEY.")),
        ("Credit balance is too low", ("fatal", "Add credit to the account.")),
        ("Prompt is too long", ("overflow", "")),
        ("Rate limit reached: insufficient quota, try again in 2 s", None),
        ("Segmentation fault", None),
        ("Traceback: generate(max_tokens=limit) timed out", None),
    ],
)
def test_words_with_no_status_count_only_if_they_name_a_cause(words, found):
    assert failures.diagnose(words, "Check KEY.") == found


WRITTEN = '{"text": "messages[0] \ud800\', err=x'
GROQ = error("Failed to call a function.", code="tool_use_failed", failed_generation=WRITTEN)


@pytest.mark.parametrize(
    ("status", "body", "written"),
    [
        (400, GROQ, WRITTEN),
        (200, GROQ["error"], WRITTEN),
        (400, routed(GROQ), WRITTEN),
        (400, error("Odd words.", code="tool_use_failed"), ""),
        (400, {"error": "Invalid function calling output.", "error_model_output": WRITTEN}, WRITTEN),
        (500, {"error": f"error parsing tool call: raw='{WRITTEN}', err=invalid character"}, WRITTEN),
        (200, f"error parsing tool call: raw='{WRITTEN}', err=invalid character", WRITTEN),
        (200, {"error parsing tool call": "invalid character 'c'"}, ""),
        (500, error("XML syntax error on line 3: element <parameter> closed by </function>"), ""),
        (500, {"error": "failed to parse JSON: unexpected end of JSON input"}, ""),
        (500, {"error": "tool 'fly' not found"}, ""),
        (500, error("Could not parse the model's tool call."), ""),
        (500, error(f"Failed to parse input at pos 18: {WRITTEN}", code=500), WRITTEN),
        (200, error("The model produced output that does not match the expected format", code=500), ""),
        (500, error('unexpected tokens remaining in message header: Some("to=functions.x")'), ""),
        (400, error("Unexpected token 12606 while expecting start token 200006"), ""),
        (424, {"message": "Model produced invalid sequence as part of ToolUse."}, ""),
    ],
)
def test_a_badly_written_call_is_a_malformed_reply_that_keeps_what_was_written(status, body, written):
    reply = failures.malformed_call(status, body, "")

    assert (reply.status, reply.text, reply.calls) == ("malformed", written.replace("\ud800", "\\ud800"), ())
    assert reply.detail.isprintable()
    assert msgspec.json.decode(msgspec.json.encode(reply), type=type(reply)) == reply


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (500, error("Failed to parse tool call arguments as JSON: [json.exception.parse_error.101] ...")),
        (500, error("Failed to parse messages: Missing tool call type")),
        (500, error("Failed to parse tool call in messages[3]")),
        (500, error("Failed to parse tools: Missing tool type")),
        (500, error("Internal error")),
        (400, error("invalid tool call arguments")),
        (400, error("Could not parse tool call")),
        (400, error("No tool call found for function call output with call_id a.")),
        (400, error("Invalid schema for function 'click'")),
        (400, error("[{'loc': ('body', 'x'), 'input': 'error parsing tool call'}]")),
        (429, GROQ),
        (503, "<html>"),
        (500, None),
    ],
)
def test_the_model_is_not_blamed_for_the_request_or_the_server(status, body):
    assert failures.malformed_call(status, body, "") is None


def test_a_key_is_redacted_before_the_message_is_cut():
    assert failures.redact("x" * 490 + "0123456789abcdef", ["0123456789abcdef"]).endswith("x[key]")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Tue, 01 Jan 2030 00:01:30 GMT", "date": "Tue, 01 Jan 2030 00:00:00 GMT"}, 90),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}, 0),
        *(({"retry-after": bad}, None) for bad in ("", "soon", "nan", "inf", "-1", "1 Jan 99999999999 0:0")),
    ],
)
def test_retry_after_in_each_form(headers, seconds):
    assert failures.retry_after(headers) == seconds
