"""What Moonshot, Gemini or llama.cpp's grammar rejects in a tool's schema, by their docs and bug reports."""

NUMBER = {"minimum", "maximum"}
KEYWORDS = {
    "object": {"properties", "required"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"enum", "minLength", "maxLength"},  # Gemini takes an enum of strings alone.
    "integer": NUMBER,
    "number": NUMBER,
    "boolean": set(),
}
DEFAULTS = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}
RESERVED = {"$defs", "$ref", "anyOf", "required", "additionalProperties"}
MOST_LEVELS = 5
MOST_REPEATS = 2000


def problems(schema, path="parameters", level=0):
    """Each reason for which one of them would refuse the request."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if not isinstance(kind, str) or kind not in KEYWORDS:
        yield f"{path}: needs one type"
        return
    for keyword in sorted(schema.keys() - KEYWORDS[kind] - {"type", "description", "default"}):
        yield f"{path}: {keyword} is not supported for the type {kind}"
    if "default" in schema and type(schema["default"]) not in DEFAULTS.get(kind, ()):
        yield f"{path}: the default must be a scalar of the type {kind}"
    if "enum" in schema and not (schema["enum"] and all(c and isinstance(c, str) for c in schema["enum"])):
        yield f"{path}: an enum holds strings that are not empty"
    if any("e" in repr(schema[bound]) or abs(schema[bound]) >= 2**53 for bound in NUMBER & schema.keys()):
        yield f"{path}: a bound is out of range, or has an exponent"
    if max(schema.get("maxLength", 0), schema.get("maxItems", 0)) >= MOST_REPEATS:
        yield f"{path}: too many repetitions for a grammar"
    if kind == "array":
        yield from problems(schema.get("items"), f"{path}[]", level)
    if kind == "object":
        yield from _object_problems(schema, path, level)


def invalidities(schema):
    """The reasons for which Anthropic or OpenAI themselves would refuse it."""
    from jsonschema import Draft202012Validator as Validator  # It is slow to import.

    yield from (error.message for error in Validator(Validator.META_SCHEMA).iter_errors(schema))
    yield from (
        f"{name} is not supported at the top" for name in ("oneOf", "allOf", "anyOf") if name in schema
    )


def _object_problems(schema, path, level):
    properties = schema.get("properties", {})
    if level and not properties:
        yield f"{path}: properties should be non-empty for an object"
    if level >= MOST_LEVELS:
        yield f"{path}: nested too deeply"
    for name in schema.get("required", ()):
        if name not in properties:
            yield f"{path}: {name} is required and not declared"
    for name, part in properties.items():
        if name in RESERVED:
            yield f"{path}: no property may be named {name}"
        yield from problems(part, f"{path}.{name}", level + 1)
