"""The CPU that `--help` costs."""

from bench.rig import INSPECT, LONGPLAY, Rig, Row, children_cpu, output


def measure(rig: Rig) -> list[Row]:
    commands = [[program, "--help"] for program in (LONGPLAY, INSPECT / "inspect")]
    for command in commands:
        output(command)  # Compiles what a first use would.
    ours, theirs = rig.medians(
        *(lambda command=command: children_cpu(lambda: output(command)) for command in commands)
    )
    return [Row("longplay --help, CPU", "s", ours, "inspect --help", theirs, 1 / 10)]
