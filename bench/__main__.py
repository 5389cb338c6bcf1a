"""`./dev bench [--json] [--repeats N] [GROUP...]`. It exits with 1 if a target does not hold."""

import argparse
import dataclasses
import importlib
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench.rig import Rig, Row
from longplay.broker.server.embedded import find_server
from longplay.ops.cli.output import print_table

GROUPS = (
    "turns",
    "calls",
    "meter",
    "replay",
    "latency",
    "startup",
    "length",
    "crowd",
    "openttd",
    "stepping",
    "video",
)


def _cells(row: Row) -> tuple[str, ...]:
    target = ""
    if row.factor is not None:
        target = f"{'>=' if row.at_least else '<='} {row.factor:.3g}x" + f" + {row.slack:g}" * bool(row.slack)
    ratio = f"{row.ours / row.reference:.3g}x" if row.reference else "-"
    ours, reference = (
        f"{value:,.{3 if value < 1000 else 7}g} {row.unit}" for value in (row.ours, row.reference)
    )
    verdict = {True: "yes", False: "NO", None: ""}[row.holds]
    return row.measure, ours, f"{row.against}: {reference}", ratio, target, verdict


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench")
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; default: all"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of so many")
    options = parser.parse_args()
    if options.repeats < 1 or not set(options.groups) <= set(GROUPS):
        parser.error(f"Give --repeats of 1 or more, and groups from: {', '.join(GROUPS)}.")
    rows: list[Row] = []
    for group in options.groups or GROUPS:
        print(f"Measuring {group}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="longplay-bench-") as folder:
            for row in importlib.import_module(f"bench.{group}").measure(Rig(Path(folder), options.repeats)):
                print(f"  {row.measure}: {row.ours:.4g} beside {row.reference:.4g}", file=sys.stderr)
                rows.append(row)
    machine = {
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "nats": ".".join(map(str, find_server()[1])),
    }
    if options.json:
        found = [dataclasses.asdict(row) | {"holds": row.holds} for row in rows]
        print(json.dumps({"machine": machine, "repeats": options.repeats, "rows": found}, indent=2))
    else:
        print_table(("MEASURE", "OURS", "REFERENCE", "RATIO", "TARGET", "HOLDS"), map(_cells, rows))
        print("".join(f"\n{row.measure}: {row.note}" for row in rows if row.note))
        print(", ".join(f"{name} {value}" for name, value in machine.items()))
    return 1 if any(row.holds is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
