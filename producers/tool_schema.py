"""A tool's arguments in the plain part of JSON Schema that every provider takes, and the way back from it.

The exact schema is msgspec's. The plain one has only `type`, `description`, `properties`, `required`,
`items`, `minimum`, `maximum` and an `enum` of strings. All else is said in words, and so are ranges,
since Ollama and many chat templates drop those keywords. The true limits are checked when a call arrives.
"""

import functools
import json
import math
from typing import Any

import msgspec

Schema = dict[str, Any]

_SCALARS = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_LARGEST_BOUND = 2**53  # Moonshot takes none beyond it, and none with an exponent.


@functools.cache
def exact(arguments: type) -> Schema:
    """The struct's schema with no references. A struct inside itself is any object. Do not change it."""
    (root,), parts = msgspec.json.schema_components([arguments], ref_template="{name}")
    return _inline(root, parts, ())


def _inline(node: Schema, parts: dict[str, Schema], inside: tuple[str, ...]) -> Schema:
    if name := node.get("$ref"):
        node = ({"type": "object"} if name in inside else parts[name]) | node
        inside = (*inside, name)
    schema = {key: value for key, value in node.items() if key not in ("$ref", "title", "discriminator")}
    for key, value in schema.items():
        if key == "properties":
            schema[key] = {field: _inline(part, parts, inside) for field, part in value.items()}
        elif key in ("anyOf", "prefixItems"):
            schema[key] = [_inline(part, parts, inside) for part in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            schema[key] = _inline(value, parts, inside)
    return schema


def plain(schema: Schema) -> Schema:
    """What a model is shown of a tool's exact schema."""
    properties = schema.get("properties", {})
    nodes = {name: _plain_node(part) for name, part in properties.items()}
    shown: Schema = {"type": "object", "properties": nodes}
    # The plain schema has no null, so leaving an argument out stands for it.
    if required := [name for name in schema.get("required", ()) if not _takes_null(properties[name])]:
        shown["required"] = required
    return shown


def _plain_node(schema: Schema) -> Schema:
    """The plain form of one argument or item."""
    options = _options(schema)
    own = next((part["description"] for part in (schema, *options) if part.get("description")), "")
    shown, notes = _single(options[0]) if len(options) == 1 else _union(options)
    if schema.get("default") not in (None, "", [], {}):
        notes.append(f"Default {_text(schema['default'])}.")
    if own and notes and not own.rstrip().endswith((".", "!", "?")):
        own = f"{own.rstrip()}."
    description = " ".join(filter(None, [own, *notes]))
    return shown | {"description": description} if description else shown


def _options(schema: Schema) -> list[Schema]:
    """The alternatives other than null."""
    if "anyOf" in schema:
        return [option for part in schema["anyOf"] for option in _options(part)]
    return [] if schema.get("type") == "null" else [schema]


def _takes_null(schema: Schema) -> bool:
    parts = schema.get("anyOf", ())
    return schema.get("type") == "null" or None in schema.get("enum", ()) or any(map(_takes_null, parts))


def _single(schema: Schema) -> tuple[Schema, list[str]]:
    """The plain form of a schema with no alternatives, and sentences for what that cannot hold."""
    kind = schema.get("type")
    if "enum" in schema:
        choices = [_text(choice) for choice in schema["enum"] if choice is not None]
        if "" in choices:  # Gemini takes no empty choice.
            return {"type": "string"}, [f"One of {', '.join(map(json.dumps, choices))}."]
        return {"type": "string", "enum": choices}, []
    if kind in _SCALARS:
        return {"type": kind} | _bounds(schema), _limits(schema)
    if kind == "array":
        return _array(schema)
    if schema.get("properties"):
        return plain(schema), []
    return _as_text(schema)


def _array(schema: Schema) -> tuple[Schema, list[str]]:
    items = [_plain_node(item) for item in schema.get("prefixItems") or [schema.get("items") or {}]]
    notes = _limits(schema)
    if all(item == items[0] for item in items):
        item = dict(items[0])
        if words := item.pop("description", ""):  # Many chat templates show no description of an item.
            notes.append(f"Each item: {words}")
        return {"type": "array", "items": item}, notes
    kinds = {item["type"] for item in items}
    have_one_type = kinds <= {"integer", "number"} or kinds == {"string"}
    if not have_one_type or any("enum" in item for item in items):
        return _as_text(schema)
    for number, item in enumerate(items, 1):
        if "description" in item:
            notes.append(f"Item {number}: {item['description'].removesuffix('.')}.")
    return {"type": "array", "items": {"type": "number" if len(kinds) > 1 else items[0]["type"]}}, notes


def _union(options: list[Schema]) -> tuple[Schema, list[str]]:
    if options and all("enum" in option for option in options):
        return _single({"enum": [choice for option in options for choice in option["enum"]]})
    if not options or not all("enum" in option or option.get("type") in _SCALARS for option in options):
        return _as_text({"anyOf": options} if options else {"type": "null"})
    is_number = all(option.get("type") in ("integer", "number") for option in options)
    either = ", or ".join(map(_scalar_in_words, options))
    return {"type": "number" if is_number else "string"}, [f"Either {either}."]


def _scalar_in_words(schema: Schema) -> str:
    if "enum" in schema:
        return f"one of {', '.join(map(_text, schema['enum']))}"
    limits = " ".join(_limits(schema)).removesuffix(".")
    return f"{_SCALARS[schema['type']]} ({limits})" if limits else _SCALARS[schema["type"]]


def _as_text(schema: Schema) -> tuple[Schema, list[str]]:
    """The node as a string of JSON. Gemini takes no object without properties, nor a value without a type."""
    shape = {key: value for key, value in schema.items() if key not in ("description", "default")}
    if shape in ({}, {"type": "object"}):
        return {"type": "string"}, [f"A JSON {shape.get('type', 'value')}, written as a string."]
    return {"type": "string"}, [f"JSON, written as a string, that fits {_text(shape)}."]


def _bounds(schema: Schema) -> Schema:
    """Inclusive bounds that leave out no valid value."""
    low, high = schema.get("minimum"), schema.get("maximum")
    is_whole = schema["type"] == "integer"
    if (above := schema.get("exclusiveMinimum")) is not None:
        low = math.floor(above) + 1 if is_whole else above
    if (below := schema.get("exclusiveMaximum")) is not None:
        high = math.ceil(below) - 1 if is_whole else below
    bounds = {"minimum": _tidy(low), "maximum": _tidy(high)}
    return {name: bound for name, bound in bounds.items() if _is_portable(bound)}


def _is_portable(bound: float | None) -> bool:
    return bound is not None and abs(bound) < _LARGEST_BOUND and "e" not in repr(bound)


def _limits(schema: Schema) -> list[str]:
    """A sentence for each limit on a number, a string or a list."""
    sentences = [
        _stated(schema, "exclusiveMinimum", "More than"),
        _range(schema.get("minimum"), schema.get("maximum"), ""),
        _stated(schema, "exclusiveMaximum", "Less than"),
        _stated(schema, "multipleOf", "A multiple of"),
        _range(schema.get("minLength"), schema.get("maxLength"), " characters"),
        _range(schema.get("minItems"), schema.get("maxItems"), " items"),
        _stated(schema, "pattern", "Must match the regular expression"),
        _stated(schema, "format", "In the format"),
        _stated(schema, "contentEncoding", "Encoded in"),
    ]
    return [sentence for sentence in sentences if sentence]


def _stated(schema: Schema, keyword: str, words: str) -> str:
    return f"{words} {_text(schema[keyword])}." if keyword in schema else ""


def _range(low: float | None, high: float | None, unit: str) -> str:
    if low is None:
        return "" if high is None else f"At most {_text(high)}{unit}."
    if high is None:
        return f"At least {_text(low)}{unit}."
    return f"Exactly {_text(low)}{unit}." if low == high else f"{_text(low)} to {_text(high)}{unit}."


def _tidy(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(_tidy(value), ensure_ascii=False, separators=(",", ":"))


def restore(value: Any, schema: Schema) -> Any:
    """A value written for the plain schema, as the exact one wants it. One that fits neither is unchanged."""
    options = _options(schema)
    choices = [choice for option in options for choice in option.get("enum", ())]
    kinds = {option.get("type", "any") for option in options if "enum" not in option}
    if type(value) in (str, int, float):
        same = [choice for choice in choices if _text(choice) == _text(value)]
        if same:
            return value if value in same else same[0]
    if isinstance(value, str):
        value = _from_text(value, kinds)
    elif type(value) is int and "string" in kinds and not kinds & {"integer", "number"}:
        return str(value)
    fitting = [option for option in options if option.get("type") == _TYPES.get(type(value))]
    if len(fitting) == 1 and isinstance(value, dict):
        return _restore_object(value, fitting[0])
    if len(fitting) == 1 and isinstance(value, list):
        places, rest = fitting[0].get("prefixItems", ()), fitting[0].get("items") or {}
        schemas = [places[at] if at < len(places) else rest for at in range(len(value))]
        return [restore(item, part) for item, part in zip(value, schemas, strict=True)]
    return value


def _from_text(text: str, kinds: set[str]) -> Any:
    """What the text holds as JSON, if that is of a wanted kind."""
    if kinds <= {"string"}:
        return text
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text  # It stays a string, and is refused as one unless a string will do.
    kind = _TYPES.get(type(value))
    if "any" in kinds or (kind == "integer" and "number" in kinds):
        return value
    return value if kind in kinds and kind != "string" else text


def _restore_object(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    properties, required = schema.get("properties", {}), schema.get("required", ())
    restored: dict[str, Any] = {name: None for name in required if _takes_null(properties[name])}
    for name, value in given.items():
        if name not in properties:
            restored[name] = value
        elif name in required or not _is_left_blank(value, properties[name]):
            restored[name] = restore(value, properties[name])
    return restored


def _is_left_blank(value: Any, schema: Schema) -> bool:
    """Whether the value stands for no argument. Some models fill in null or "" for those they skip."""
    if value is None:
        return not _takes_null(schema)
    options = _options(schema)
    takes_empty = any(option.get("type") == "string" or "" in option.get("enum", ()) for option in options)
    return value == "" and not takes_empty
