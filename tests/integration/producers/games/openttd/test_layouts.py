"""Layouts against the real programs and their sources."""

import os
import shutil

import pytest
from msgspec.structs import replace

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.games.openttd import builds, make_layout
from longplay.schemas.errors import UsageError
from support import openttd_builds

pytestmark = pytest.mark.heavy


def other_than(openttd_build):
    return next(other for other in openttd_builds.RELEASES if other != openttd_build)


@pytest.mark.timeout(1200)
def test_the_script_makes_the_shipped_layout_again(openttd_build):
    assert (
        openttd_builds.made_layout(openttd_build)
        == (openttd_builds.LAYOUTS / f"{openttd_build}.json").read_bytes()
    )


def test_the_script_refuses_the_source_of_another_version(openttd_build):
    program, other = Executable(openttd_builds.program(openttd_build)), other_than(openttd_build)
    versions = [openttd_builds.layout(one).version for one in (other, openttd_build)]

    with pytest.raises(
        UsageError, match="source of version {}, and the program is version {}".format(*versions)
    ):
        make_layout.make(openttd_builds.source(other), program)


@pytest.mark.build("debian-12")
def test_the_script_refuses_another_program(openttd_build):
    with pytest.raises(UsageError, match="is not OpenTTD"):
        make_layout.make(openttd_builds.source(openttd_build), Executable(shutil.which("true")))


@pytest.mark.build("debian-12")
@pytest.mark.timeout(1200)
def test_the_script_refuses_options_that_the_program_was_not_built_with(openttd_build):
    source, program = openttd_builds.source(openttd_build), Executable(openttd_builds.program(openttd_build))

    with pytest.raises(UsageError, match="TownPool has another size"):
        make_layout.make(source, program, options=["OPTION_USE_ASSERTS=OFF"])


@pytest.fixture
def use_layout(openttd_build, tmp_path, monkeypatch):
    """Makes the game an unknown build, and gives it a user's layout that is whole but for some members."""
    program = Executable(openttd_builds.relinked(openttd_build, tmp_path / "bin"))
    monkeypatch.setenv("PATH", f"{program.path.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def use_layout(members):
        right = openttd_builds.layout(openttd_build)
        file = replace(right, build_id=program.build_id, members=right.members | members).with_checksum()
        builds.own_path(program).parent.mkdir(parents=True)
        builds.own_path(program).write_bytes(file.encode())

    return use_layout


def test_a_users_layout_that_fits_is_played(use_layout, start):
    use_layout({})
    assert start().stats["cash"] == 100_000


@pytest.mark.parametrize(
    "first",
    [
        *("TownPool::data", "Company::money", "Company::current_loan", "Vehicle::profit_this_year"),
        *("Town::cache.population", "Industry::prod_level", "Engine::type", "Window::left"),
        *("NWidgetCore::current_x", "Economy::max_loan", "GameSettings::game_creation"),
    ],
)
def test_a_layout_is_refused_if_the_program_has_one_more_member_in_a_class(
    openttd_build, use_layout, start, first
):
    members, owner = openttd_builds.layout(openttd_build).members, first.partition("::")[0]
    moved = (key for key in members if key.startswith(f"{owner}::") and members[key][0] >= members[first][0])
    use_layout({key: (members[key][0] + 8, members[key][1]) for key in moved})

    with pytest.raises(UsageError, match=r"does not fit the program: it misreads .*make_layout SOURCE"):
        start()


def test_another_versions_layout_is_refused(openttd_build, use_layout, start):
    use_layout(openttd_builds.layout(other_than(openttd_build)).members)

    with pytest.raises(UsageError, match="does not fit the program"):
        start()
