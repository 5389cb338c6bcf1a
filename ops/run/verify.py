"""Verifying a run, as both the command line and the Python API do."""

from longplay.ops.config import plugins
from longplay.ops.run.sources import Sources
from longplay.replay.verify import Verification, verify


async def verify_run(known: Sources, reference: str) -> Verification:
    """Checks the log of a run or an export. An emulated run is played again, if its game is installed."""
    try:
        return await verify(await known.find(reference), plugins.find_installed_game)
    finally:
        known.home.warn_of_damage()
