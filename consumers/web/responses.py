"""The responses that several consumers' routes share."""

from pathlib import Path
from typing import Any

import msgspec
from starlette.responses import Response
from starlette.routing import Route

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def json_response(value: Any) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def file_route(address: str, file: Path) -> Route:
    return Route(address, lambda request: Response(file.read_bytes(), media_type=_TYPES[file.suffix]))


def folder_routes(prefix: str, folder: Path, suffixes: tuple[str, ...] = tuple(_TYPES)) -> list[Route]:
    """A route for each file in the folder, so that no address is ever made into a path."""
    return [file_route(f"{prefix}/{file.name}", file) for file in folder.iterdir() if file.suffix in suffixes]
