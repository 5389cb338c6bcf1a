"""Games and projections from outside Longplay."""

from support.cli import ROOT

EXPORT = ROOT / "tests" / "stored" / "exports" / "format-1.longplay"


def test_an_installed_package_adds_a_game_and_a_projection(cli):
    (info := cli.folder / "extras-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extras\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[longplay.games]\ntoy = stand_ins.toy_game:GAME\n"
        "[longplay.projections]\nmine = longplay.projections.scorecard:ScorecardFold\n"
    )
    cli.env["PYTHONPATH"] = f"{cli.folder}:{ROOT / 'tests'}"

    ready = {game["name"]: game["ready"] for game in cli.json("games")}

    folders = (file.parent.name for file in ROOT.glob("producers/games/*/__init__.py"))
    assert set(ready) == {"toy", *(folder.replace("_", "-") for folder in folders)}
    need_a_copy = {"gb2048", "pokemon-red", "pvz", "stronghold", "warsim", "winemine"}
    assert {name for name in ready if not ready[name]} == need_a_copy
    assert cli.json("replay", EXPORT, "--projection", "mine")["first"]["turns"] == 8


def test_a_mistake_in_a_users_projection_is_one_line_with_its_place(cli):
    (cli.folder / "mine.py").write_text(
        "from longplay.projections.fold import Projection\n"
        "class Broken(Projection):\n"
        "    def apply(self, event):\n"
        "        event.data.nonsense\n"
    )

    (line,) = cli("replay", EXPORT, "--projection", "mine.py:Broken", code=1).stderr.splitlines()

    assert "(mine.py, line 4)" in line
    assert "Did you mean 'Broken'?" in cli("replay", EXPORT, "--projection", "mine.py:Brokn", code=2).stderr


def test_a_profile_can_be_tried_on_a_pasted_screen(cli):
    shown = cli(
        "try-profile", "trek", input="stardate      2300.00\r\nKlingons left 5\r\n\r\nCommand: "
    ).stdout

    assert '"klingons": 5' in shown
