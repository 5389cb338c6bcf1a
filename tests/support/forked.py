"""A `longplay` command in a process of its own, forked from one that has imported what most commands need.

Those imports are most of a short command's time. Commands that are started in the background import afresh.
"""

import functools
import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_")


def _start_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


_OURS = _start_variables(os.environ)


def can_run(environment):
    """Whether a new Python would start the same in this environment."""
    return _start_variables(environment) == _OURS


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["support.preloaded"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):  # It ignores our `sys.path`.
        multiprocessing.forkserver.ensure_running()
    return context


def run(arguments, environment, folder):
    """As `subprocess.run`, with the output captured as text."""
    context = _context()
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "out"), Path(scratch, "err")
        process = context.Process(target=_main, args=(arguments, dict(environment), folder, outputs))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, outputs))


def _main(arguments, environment, folder, outputs):
    for number, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = arguments

    from longplay.ops.cli import main

    main()
