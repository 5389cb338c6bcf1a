"""Debian's builds of OpenTTD and their sources, for the heavy tests.

The first use fetches them into the user's cache folder, from this machine's own Debian mirror. apt checks
them against Debian's keyring, and installs nothing on the machine. To write the shipped layouts again:

    PYTHONPATH=tests python -m support.openttd_builds
"""

import functools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import pytest

from longplay.broker.system.children import find_program
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.games.openttd import builds, make_layout

RELEASES = {"debian-12": "bookworm", "debian-13": "trixie"}  # A build is named as its layout's file is.
LAYOUTS = Path(builds.__file__).with_name("layouts")
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_PACKAGES = ("openttd", "openttd-opengfx", "patchelf")


def layout(build):
    return builds.shipped()[f"{build}.json"]


@functools.cache
def installed():
    """The build that this machine has, or None if it is none of them."""
    path = find_program("openttd")
    found = Executable(path).build_id if path else None
    return next((build for build in RELEASES if layout(build).build_id == found), None)


def cases(wanted=RELEASES):
    """The builds as a test's parameters. One that must be fetched makes the test heavy."""
    return [pytest.param(build, marks=() if build == installed() else pytest.mark.heavy) for build in wanted]


def path_with(build):
    """A value of PATH with which Longplay finds that build."""
    first = [] if build == installed() else [str(program(build).parent)]
    return os.pathsep.join([*first, os.environ["PATH"]])


def made_layout(build):
    """The text of the build's layout, made from its source."""
    return make_layout.make(source(build), Executable(program(build)), layout(build).name).encode()


def relinked(build, folder):
    """A copy of the build's program under another build id, as linking it again would give. It runs."""
    original = Path(shutil.which("openttd", path=f"{path_with(build)}{os.pathsep}/usr/games"))
    folder.mkdir()
    for data in ("baseset", "game", "lang"):
        if original.with_name(data).is_dir():
            (folder / data).symlink_to(original.with_name(data))
    known = bytes.fromhex(layout(build).build_id)
    (copy := folder / "openttd").write_bytes(original.read_bytes().replace(known, known[::-1]))
    copy.chmod(0o755)
    return copy


def program(build):
    """Its program, which runs here with its own release's loader, libraries and data."""
    return _once(RELEASES[build], "program", _unpack_program) / "usr/share/games/openttd/openttd"


def source(build):
    """The folder of the source that `program` was built from, with Debian's patches."""
    folder = _once(RELEASES[build], "source", lambda folder, apt: _run(*apt, "source", "openttd", cwd=folder))
    return next(folder.glob("openttd-*/"))


def _once(release, name, fetch):
    """A folder in the cache, which `fetch` has filled with the help of an apt that knows only the release."""
    from filelock import FileLock

    cache = platformdirs.user_cache_path("longplay-tests") / f"openttd-{release}"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / name
    with FileLock(cache / "lock"):
        if not (stamp := folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(folder, _apt(release, cache / "apt"))
            stamp.touch()
            shutil.rmtree(cache / "apt")
    return folder


def _apt(release, folder):
    """The start of an apt-get command that keeps all its state in the folder."""
    for name in ("lists/partial", "archives/partial", "none"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    place = f"[arch=amd64 signed-by={_KEYRING}] {_mirror()} {release} main"
    (folder / "sources.list").write_text(f"deb {place}\ndeb-src {place}\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "none",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::Status": folder / "status",
        "Dir::Cache": folder,
        "Debug::NoLocking": "true",
    }
    # The machine's hooks would act on its own packages. This file is read after those that set them.
    lines = ["#clear APT::Update;", *(f'{name} "{value}";' for name, value in settings.items())]
    (folder / "apt.conf").write_text("\n".join(lines) + "\n")
    apt = ["apt-get", "-qy", "-c", folder / "apt.conf"]
    _run(*apt, "--error-on=any", "update")
    return apt


def _mirror():
    found = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert found, "apt knows no mirror of Debian. These tests need a Debian machine, after apt-get update."
    return found[0]


def _unpack_program(root, apt):
    _run(*apt, "install", "--download-only", "--no-install-recommends", *_PACKAGES)
    for package in Path(apt[-1]).with_name("archives").glob("*.deb"):
        _run("dpkg-deb", "--extract", package, root)
    folders = [
        folder for top in (root / "usr/lib", root / "lib") if (folder := top / "x86_64-linux-gnu").is_dir()
    ]
    loader = next(file for folder in folders for file in folder.glob("ld-linux-x86-64.so.2"))
    libraries = ":".join(map(str, [*folders, folders[0] / "pulseaudio"]))
    # The game looks for its data beside itself first. Changing the loader leaves the build id as it was.
    moved = (root / "usr/games/openttd").rename(root / "usr/share/games/openttd/openttd")
    patchelf = [loader, "--library-path", libraries, root / "usr/bin/patchelf"]
    _run(*patchelf, "--set-interpreter", loader, moved)
    _run(*patchelf, "--force-rpath", "--set-rpath", libraries, moved)
    # PulseAudio would look for this library of its own in the machine's folder, unless it is loaded already.
    _run(*patchelf, "--add-needed", next(folders[0].glob("pulseaudio/libpulsecommon-*.so")).name, moved)


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-2000:]}{done.stderr}"
    return done.stdout


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        for name, text in zip(RELEASES, pool.map(made_layout, RELEASES), strict=True):
            (LAYOUTS / f"{name}.json").write_bytes(text)
