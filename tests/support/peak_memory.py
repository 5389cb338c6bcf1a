"""The most memory that a program held.

Linux starts a child's count at its parent's size, and a test's process may be large. So a small process
stands between the two.
"""

import json
import subprocess
import sys

_BETWEEN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def output_and_megabytes(command, **options):
    """What a command printed, and the peak of its largest process. It must succeed."""
    words = [sys.executable, "-c", _BETWEEN, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-4000:]
    output, _, kilobytes = done.stdout.rstrip().rpartition("\n")
    return output, int(kilobytes) / 1024


def json_and_megabytes(cli, *words):
    output, peak = output_and_megabytes([*cli.program, *words, "--json"], env=cli.env, cwd=cli.folder)
    return json.loads(output), peak
