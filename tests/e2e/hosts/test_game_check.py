"""`longplay game check`, on a game of the user's own."""

from support.cli import ROOT


def test_the_command_fails_and_names_the_authors_line(cli):
    (cli.folder / "mine.py").write_text(
        "from stand_ins.toy_game import ToyGame\n"
        "class Mine(ToyGame):\n"
        "    def configured(self, options): return self\n"
        "    def open(self, launch): return 1 / 0\n"
        "GAME = Mine()\n"
    )
    cli.env["PYTHONPATH"] = str(ROOT / "tests")

    assert cli("game", "check", "mine.py", code=1).stdout.splitlines() == [
        "ok         spec is whole",
        "FAILED     opens: ZeroDivisionError: division by zero (mine.py, line 4)",
    ]
