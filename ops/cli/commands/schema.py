"""Print the JSON Schema of the events."""

from longplay.ops.cli.output import print_json
from longplay.schemas.envelope import json_schema


def schema() -> None:
    print_json(json_schema())
