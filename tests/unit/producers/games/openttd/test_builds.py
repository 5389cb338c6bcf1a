"""Which layout a program gets, and which files are refused."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from longplay.producers.games.openttd import builds, make_layout
from longplay.schemas.errors import UsageError
from support import openttd_builds

SHIPPED = builds.shipped()
KNOWN = SHIPPED["debian-13.json"]
THIRD = SimpleNamespace(path=Path("/opt/openttd"), build_id="ab" * 20)
OWN = replace(KNOWN, build_id=THIRD.build_id).with_checksum()


@pytest.fixture(autouse=True)
def settings_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def keep(data, program=THIRD):
    path = builds.own_path(program)
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_layout_has_just_the_names_that_the_source_asks_for(name):
    file, asked = SHIPPED[name], builds.names()._asdict()

    has = {part: set(getattr(file, part)) for part in asked}

    assert has == {part: set(keys) for part, keys in asked.items()}, openttd_builds.__doc__
    assert file == file.with_checksum(), openttd_builds.__doc__


def test_every_shipped_layout_has_a_build_to_test_it_on():
    assert set(SHIPPED) == {f"{build}.json" for build in openttd_builds.RELEASES}


def test_an_unknown_build_is_refused_with_the_script_and_the_known_builds():
    with pytest.raises(UsageError, match=r"is build abab.*make_layout SOURCE.*OpenTTD 13\.0.*OpenTTD 14\.1"):
        builds.load(THIRD)


def test_a_users_layout_cannot_take_a_shipped_builds_name():
    assert OWN.name == KNOWN.name
    keep(OWN.encode())

    assert builds.load(THIRD).name == "OpenTTD 14.1, build abababababab with a user's layout"


def test_a_users_layout_cannot_replace_a_shipped_one():
    program = SimpleNamespace(path=THIRD.path, build_id=KNOWN.build_id)
    keep(replace(KNOWN, sizes=dict.fromkeys(KNOWN.sizes, 1)).with_checksum().encode(), program)

    assert (builds.load(program).name, builds.load(program).path) == (KNOWN.name, None)


def test_a_users_layout_may_be_formatted_and_ordered_anew():
    keep(json.dumps(json.loads(OWN.encode()), sort_keys=True, indent=4).encode())

    assert builds.load(THIRD).path == builds.own_path(THIRD)


FEWER = {key: place for key, place in OWN.members.items() if key != "Company::money"}
REFUSED = {
    "empty": (b"", "is damaged"),
    "cut short": (OWN.encode()[:2000], "is damaged"),
    "not text": (OWN.encode().replace(b"Debian", b"\xff"), "is damaged"),
    "a name as version": (replace(OWN, version=KNOWN.name).with_checksum().encode(), "is damaged"),
    "edited": (replace(OWN, members=FEWER | {"Company::money": (8, 8)}).encode(), "was changed or damaged"),
    "another program's": (KNOWN.encode(), "made for another program"),
    "stale": (replace(OWN, members=FEWER).with_checksum().encode(), "version of Longplay.*Company::money"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_layout_that_cannot_be_trusted_is_refused(case):
    data, cause = REFUSED[case]
    path = keep(data)

    with pytest.raises(UsageError, match=f"{path} .*{cause}.*make_layout SOURCE"):
        builds.load(THIRD)


def test_the_script_names_a_wrong_folder_and_then_the_missing_tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="is not OpenTTD's source"):
        make_layout.make(tmp_path, THIRD)

    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "openttd.cpp").touch()
    with pytest.raises(UsageError, match=r"apt-get install cmake make g\+\+ binutils gdb"):
        make_layout.make(tmp_path, THIRD)
