"""The command line and all wiring.

`cli/` parses arguments and prints. It calls `run/`, `series/`, `queue/` and `doctor/`, which do the work.
`process/` holds a run's processes, and `config/` what a user sets up.
"""
