"""Finding a console's libretro core on this machine."""

import hashlib
import importlib.util
import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from longplay.producers.backends.emulator.consoles import Console
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_ENDING = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
# Where a core's own defaults will not do. FCEUmm would crop the picture's sides.
_OPTIONS: dict[str, dict[str, str]] = {
    "fceumm": {"fceumm_overscan": "disabled"},
}


@dataclass(frozen=True)
class Library:
    """The file of a libretro core."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem.removesuffix("_libretro")

    @property
    def options(self) -> dict[str, str]:
        return _OPTIONS.get(self.name, {})

    @property
    def saves_cleanly(self) -> bool:
        """Whether it is known that saving its state leaves the game as it was."""
        return self.name in ("fceumm", "mgba", "nestopia", "snes9x")

    def build(self) -> str:
        """Its name, hash and options. Two builds of one version can draw different pictures."""
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        options = "".join(f" {key}={value}" for key, value in self.options.items())
        return f"libretro {self.name} {digest}{options}"


def find(console: Console) -> Library:
    """The first of the console's cores in any of the usual folders."""
    for name in console.cores:
        for folder in _folders():
            if (path := folder / f"{name}_libretro{_ENDING}").is_file():
                return Library(path)
    best = console.cores[0]
    packages = f"Longplay's consoles extra, Debian's libretro-{best.replace('_', '-')}, or "
    if sys.platform == "win32":
        packages = ""
    raise UsageError(
        f"The {console.title} needs the libretro core {' or '.join(console.cores)}. Install "
        f"{packages}the core in RetroArch, or give --game-option core=PATH."
    )


def _folders() -> list[Path]:
    """Those of the system, then of RetroArch, then of stable-retro, which is not imported."""
    home = Path.home()
    folders = [
        Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "libretro"),
        Path("/usr/lib64/libretro"),
        Path("/usr/lib/libretro"),
        home / ".config/retroarch/cores",
        home / ".var/app/org.libretro.RetroArch/config/retroarch/cores",
        home / "Library/Application Support/RetroArch/cores",
        Path(os.environ.get("APPDATA", home), "RetroArch/cores"),
        Path("C:/RetroArch-Win64/cores"),
    ]
    if (package := importlib.util.find_spec("stable_retro")) and package.origin:
        folders.append(Path(package.origin).with_name("cores"))
    return [folder for folder in folders if folder.is_absolute()]
