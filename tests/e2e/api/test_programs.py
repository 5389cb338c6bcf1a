"""The API in programs of their own: a real Jupyter kernel, and scripts."""

import json
import subprocess
import sys

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from support.cli import ROOT, TOY, descendants, is_gone, role_process, wait_for

ENDLESS = f"longplay.run({TOY!r}, model='baseline:script', game_seconds=10**7, run_id='long')"


class Notebook:
    """A real kernel, driven as a notebook's page drives it."""

    def __init__(self, cli):
        specs = KernelSpecManager(kernel_dirs=[])  # So the kernel is this environment's own.
        self.manager = KernelManager(
            kernel_spec_manager=specs, connection_file=str(cli.folder / "kernel.json")
        )
        self.manager.start_kernel(env=cli.env | {"IPYTHONDIR": str(cli.folder / "ipython")}, cwd=cli.folder)
        self.client = self.manager.blocking_client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def cell(self, code, on_output=lambda text: None):
        """Runs a cell. Returns the name of its error, if any, and its outputs by their kind."""
        outputs = {}

        def take(message):
            content = message["content"]
            outputs.setdefault(message["msg_type"], []).append(content)
            on_output(content.get("data", {}).get("text/plain", ""))

        reply = self.client.execute_interactive(code, output_hook=take, timeout=200)
        return reply["content"].get("ename"), outputs

    def value(self, code, kind="text/plain"):
        error, outputs = self.cell(code)
        assert not error, outputs["error"]
        return outputs["execute_result"][0]["data"][kind]


@pytest.fixture
def notebook(cli):
    opened = Notebook(cli)
    yield opened
    opened.client.stop_channels()
    opened.manager.shutdown_kernel(now=True)


def test_a_notebook_plays_is_interrupted_resumes_gets_dataframes_and_is_killed(notebook, cli):
    endless = ENDLESS.replace("game_seconds=10**7", "max_turns=10**6, game_seconds=10**7")
    interrupts = []

    def interrupt_once_it_plays(text):
        if "turns, score" in text and " 0 turns" not in text and not interrupts:
            interrupts.append(text)
            notebook.manager.interrupt_kernel()

    error, outputs = notebook.cell(f"import longplay\n{endless}", interrupt_once_it_plays)

    assert error == "KeyboardInterrupt"
    assert len(outputs["display_data"]) == 1
    assert "Run long has ended (stopped)" in outputs["update_display_data"][-1]["data"]["text/plain"]
    assert "longplay resume long" in "".join(output["text"] for output in outputs["stream"])
    stopped = cli.json("score", "long")
    assert (stopped["status"], stopped["ending"]) == ("finished", "stopped")

    interrupts.clear()
    assert notebook.cell("longplay.resume('long')", interrupt_once_it_plays)[0] == "KeyboardInterrupt"
    short = f"longplay.run({TOY!r}, model='baseline:script', max_turns=2, run_id='short')"
    assert '<th>score</th><td style="text-align: left">20' in notebook.value(short, "text/html")
    query = "SELECT run, resumes, rollbacks, valid FROM runs ORDER BY run"
    rows = notebook.value(f"longplay.sql({query!r}).df().to_numpy().tolist()")
    assert rows == "[['long', 1, 0, False], ['short', 0, 0, True]]"
    assert notebook.value("longplay.report()", "text/html").startswith("<iframe")
    kernel = notebook.manager.provisioner.process
    assert descendants(kernel) == []

    notebook.client.execute("longplay.resume('long')")
    wait_for(lambda: (host := role_process(kernel, "host")) and host.children())
    family = descendants(kernel)
    kernel.kill()
    wait_for(lambda: all(map(is_gone, family)))


def test_a_notebook_is_the_agent_across_cells_and_goes_on_after_an_interrupt(notebook):
    opening = (
        f"game = longplay.play({TOY!r}, agent='me', run_id='r', max_turns=3, game_seconds=10**6, "
        "game_option={'speed': 100})"
    )
    interrupts = []

    def interrupt_the_wait(text):
        if "2 turns" in text and not interrupts:
            interrupts.append(text)
            notebook.manager.interrupt_kernel()

    assert notebook.cell(f"import asyncio, longplay\n{opening}")[0] is None
    assert notebook.value("(await asyncio.to_thread(game.call, 'dig')).status") == "'ok'"
    long_wait = "game.call('wait', {'seconds': 10**5})"
    notebook.client.execute(long_wait)
    while not interrupts:  # The progress belongs to the cell that opened the game.
        interrupt_the_wait(
            notebook.client.get_iopub_msg(timeout=200)["content"].get("data", {}).get("text/plain", "")
        )
    assert notebook.client.get_shell_msg(timeout=200)["content"]["ename"] == "KeyboardInterrupt"

    assert notebook.value("game.done, game.scorecard.ending") == "(True, 'stopped')"
    assert notebook.value(f"{opening}\ngame.call('dig').done") == "True"
    assert notebook.value("game.scorecard.valid, game.scorecard.score") == "(True, 20.0)"


@pytest.mark.heavy
def test_a_notebooks_class_makes_a_table_that_outlives_the_kernel(notebook, cli):
    count = (
        "class Count(longplay.Projection):\n"
        "    turns: int = 0\n"
        "    def apply(self, event):\n"
        "        card = event.kind\n"
        "        self.turns += STEP * (card == 'turn.started')"
    )
    keep = "longplay.project(projection=Count, table='counts').fetchall()"
    play = f"card = longplay.run({TOY!r}, model='baseline:script', max_turns=2, run_id='a')"
    for cell in ("import longplay\nSTEP = 1", "%pwd", play, count):
        assert notebook.cell(cell)[0] is None
    assert notebook.value(keep) == "[('a', 2)]"
    assert notebook.value(f"{count.replace('STEP', '10 * STEP')}\n{keep}") == "[('a', 20)]"
    assert notebook.value("longplay.project('*', Count)") == "{'a': Count(turns=20)}"
    assert notebook.value("[table.rows for table in longplay.kept_tables()]") == "[1]"

    cli("run", TOY, "--model", "baseline:script", "--max-turns", 3, "--run-id", "b")

    assert cli.json("sql", "SELECT turns FROM counts") == [{"turns": 20}, {"turns": 30}]
    assert notebook.value("longplay.drop_table('counts') or longplay.kept_tables()") == "[]"


def test_a_killed_script_leaves_no_process_and_a_home_that_works(cli):
    (cli.folder / "script.py").write_text(f"import longplay\n{ENDLESS}\n")
    cli.program, command = [sys.executable], cli.program
    script = cli.start("script.py")
    wait_for(lambda: (host := role_process(script, "host")) and host.children())
    family = descendants(script)

    script.kill()

    wait_for(lambda: all(map(is_gone, family)))
    cli.program = command
    assert cli.json("score", "long")["status"] == "interrupted"


@pytest.mark.heavy
def test_a_notebook_shows_credit_and_its_progress_and_writes_a_dataset(notebook):
    notebook.value(f"import longplay; longplay.run({TOY!r}, model='baseline:script', run_id='r', quiet=True)")

    error, outputs = notebook.cell("credit = longplay.credit('r', points=3); credit")

    assert not error, outputs["error"]
    assert "Credit of each stretch" in outputs["execute_result"][0]["data"]["text/html"]
    assert "Playing forks of r" in str(outputs), outputs.keys()
    assert notebook.value("float(credit.df().credit.sum())") == "50.0"
    assert notebook.value("longplay.dataset('r', output='r.jsonl').files[0].replies") == "5"


def test_a_script_ends_with_an_iterator_that_it_has_not_finished(cli):
    cli("import", ROOT / "tests" / "stored" / "exports" / "format-1.longplay")
    code = "import longplay; events = longplay.events('first'); print(next(events).run)"

    done = subprocess.run(
        [sys.executable, "-c", code], env=cli.env, capture_output=True, text=True, timeout=100
    )

    assert (done.returncode, done.stdout, done.stderr) == (0, "first\n", "")


def modules_after(code, cli):
    code += "\nimport sys; names = list(sys.modules); import json; print(json.dumps(names))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=cli.env, cwd=cli.folder, text=True)
    return set(json.loads(printed.splitlines()[-1]))


def test_importing_the_package_loads_nothing_else(cli):
    assert modules_after("import longplay; dir(longplay)", cli) - modules_after("", cli) == {"longplay"}


def test_the_tables_are_built_and_queried_without_pandas(cli):
    cli("import", ROOT / "tests" / "stored" / "exports" / "format-1.longplay")
    code = "import sys, longplay.ops.cli as cli; sys.argv[1:] = ['sql', 'FROM turns']; assert not cli._run()"

    loaded = modules_after(code, cli)

    assert "duckdb" in loaded
    assert loaded.isdisjoint({"pandas", "numpy"})
