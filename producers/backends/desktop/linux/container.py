"""What a process's paths mean here, when it runs in a container such as Steam's, Flatpak's or Snap's."""

import re
from pathlib import Path

_SOCKETS = Path("/tmp/.X11-unix")


def outside(pid: int, path: str | Path) -> Path:
    """A path by which this process reaches the file that another one calls `path`.

    That is `path` itself if both see the same file there, or if the other sees none.
    """
    own = Path(path)
    theirs = Path(f"/proc/{pid}", "root" if own.is_absolute() else "cwd", str(own).lstrip("/"))
    return theirs if _identity(theirs) not in (None, _identity(own)) else own


def display_name(pid: int, name: str) -> str:
    """This process's name for the X display that another one calls `name`. A container may renumber it."""
    if local := re.fullmatch(r":(\d+)(\.\d+)?", name):
        socket = _identity(outside(pid, _SOCKETS / f"X{local[1]}"))
        for own in _SOCKETS.glob("X*"):
            if socket and own.name[1:].isdigit() and _identity(own) == socket:
                return f":{own.name[1:]}{local[2] or ''}"
    return name


def _identity(path: Path) -> tuple[int, int] | None:
    """What two paths of one file have in common. None if there is no file that this user may see."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
