"""The sandbox of an agent program: bubblewrap, with all hidden that would give the game away.

The program keeps the network and the user's other files. It gets temporary folders of its own, since the
shared ones hold the cookie of the game's display, and sockets through which programs can be started outside.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import platformdirs

import longplay
from longplay.broker.system import children
from longplay.ops.config.home import Home
from longplay.schemas.text import one_line

_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_GPUS = ("nvidia*", "dri", "kfd", "dxg")
_CREDENTIALS = ("LONGPLAY_NATS_CREDS", "LONGPLAY_NATS_CERT", "LONGPLAY_NATS_KEY", "XAUTHORITY")
# Each of these would start a program outside, or show the screen.
_SERVICES = ("dbus", "systemd/private", "docker.sock", "containerd", "podman", "screen")
_DESKTOP_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "TMUX")
_NEVER_SHARED = (".", "longplay-", "tmux-")  # The beginnings of names in a temporary folder.
_TRIAL_SECONDS = 30


def obstacle() -> str | None:
    """Why this machine cannot give an agent a sandbox, with the remedy. None if it can."""
    if sys.platform != "linux":
        return "The sandbox needs Linux."
    if (bwrap := children.find_program("bwrap")) is None:
        return "The sandbox needs bubblewrap. Get it: sudo apt-get install bubblewrap"
    try:
        trial = subprocess.run([bwrap, *_ISOLATION, "true"], capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not work here: {error}"
    if trial.returncode:
        said = one_line(trial.stderr.decode(errors="replace"), 200).rstrip(".")
        return f"bubblewrap does not work here ({said}). It needs the right to make user namespaces."
    return None


def without_desktop(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, less those that lead to what the sandbox hides."""
    return {name: value for name, value in variables.items() if name not in _DESKTOP_VARIABLES}


def paths_from(origin: Path) -> list[str]:
    """What to name to `wrapped` for the folder where a run was started, which may be a temporary one."""
    entries = list(origin.iterdir()) if origin.resolve() in _temporary_folders() else []
    return [str(path) for path in (origin, *entries)]


def wrapped(words: Sequence[str], home: Home, work: Path, config: Path, named: Iterable[str]) -> list[str]:
    """The command that starts `words` in the sandbox, in the folder `work`, where it can read `config`.

    Of the shared temporary folders it sees only what the paths in `words` and `named` lead into.
    """
    home.make_hidden_folders()
    usual_home = Home(folder=platformdirs.user_data_path("longplay", appauthor=False))
    hidden = {folder.resolve(): kept for one in (usual_home, home) for folder, kept in one.hidden().items()}
    code = _own_code()
    texts = [*words, *named, sys.executable, *map(str, code)]
    options = [*_ISOLATION, *_gpus(), *_temporary(work.resolve().parent, texts)]
    for folder in code:  # The host loads this code again whenever it restarts.
        options += _mount("--ro-bind", folder)
    for path in [*_private_places(), *hidden]:
        options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    for folder, kept in hidden.items():
        for path in (folder / name for name in kept):
            is_link = path.is_symlink()
            options += ["--symlink", str(path.readlink()), str(path)] if is_link else _mount("--bind", path)
    options += [*_mount("--bind", work.resolve()), *_mount("--ro-bind", config.resolve())]
    for folder in hidden:  # So that a write there fails, and is not silently lost.
        options += ["--remount-ro", str(folder)]
    return [str(children.find_program("bwrap")), *options, "--chdir", str(work.resolve()), "--", *words]


def _mount(option: str, path: Path) -> list[str]:
    return [f"{option}-try", str(path), str(path)]


def _gpus() -> Iterator[str]:
    for pattern in _GPUS:
        for device in Path("/dev").glob(pattern):
            yield from _mount("--dev-bind", device)


def _own_code() -> list[Path]:
    packages = [path.parent for path in Path(longplay.__file__).parent.glob("*/py.typed")]
    return [path.resolve() for path in (Path(sysconfig.get_path("purelib")), *packages)]


def _private_places() -> list[Path]:
    """The files and folders outside the home that hold credentials, or lead out of the sandbox."""
    named = [Path(value).expanduser() for name in _CREDENTIALS if (value := os.environ.get(name))]
    services = [Path("/run", name) for name in _SERVICES]
    if sys.platform == "linux":
        services.append(Path(f"/run/user/{os.getuid()}"))
    places = [*named, Path.home() / ".Xauthority", *services]
    return list(dict.fromkeys(place.resolve() for place in places if os.access(place, os.F_OK)))


def _temporary_folders() -> list[Path]:
    folders = {Path(name).resolve() for name in ("/tmp", "/var/tmp", tempfile.gettempdir())}
    return sorted(filter(Path.is_dir, folders))


def _temporary(own: Path, texts: Iterable[str]) -> Iterator[str]:
    """The options for temporary folders that lie in `own`, with the real entries that the texts lead into.

    They are kept, since a program may well write its only results to /tmp.
    """
    parts = {part for text in texts for piece in text.split("=") for part in piece.split(os.pathsep)}
    absolute = [part for part in parts if part.startswith("/")]
    paths = {Path(form(part)) for part in absolute for form in (os.path.normpath, os.path.realpath)}
    for folder in _temporary_folders():
        kept = own / "-".join(folder.parts[1:])
        kept.mkdir(exist_ok=True)
        yield from ("--bind", str(kept), str(folder))
        names = {path.relative_to(folder).parts[0] for path in paths if folder in path.parents}
        for name in sorted(names):
            if not name.startswith(_NEVER_SHARED):
                yield from _mount("--bind", folder / name)
