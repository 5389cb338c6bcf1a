"""Copies of an episode, from which a host goes on without playing it again.

A copy is a pickle, and loading one runs code. So it stays in the host's private folder, named by its
episode's digest, and no log ever holds it.
"""

import logging
import pickle
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar, cast

from longplay.broker.system.disk import write_whole
from longplay.producers.backends.gym.episode import Episode, cause_of

MODEL_FACING = False
E = TypeVar("E", bound=Episode)
logger = logging.getLogger("longplay")


def dump(episode: Episode) -> bytes:
    """An episode, with the process's own random numbers, which many environments draw on."""
    import cloudpickle  # It takes the lambdas of wrappers too.
    import numpy as np

    return bytes(cloudpickle.dumps((episode, random.getstate(), np.random.get_state())))


def load(data: bytes) -> Episode:
    """The episode of `dump`. Give it only bytes that this machine made."""
    import numpy as np

    episode, pythons, numpys = pickle.loads(data)
    random.setstate(pythons)
    np.random.set_state(numpys)
    return cast(Episode, episode)


class Snapshots(Generic[E]):
    """The last two snapshots of a run, since the log may not know of the call that led to the newer one.

    One is made whenever the calls since the last have taken `seconds`. With None for either, none is.
    """

    def __init__(self, folder: Path | None, seconds: float | None) -> None:
        self._folder, self._seconds = folder, seconds
        self._played = 0.0  # Seconds since the last.
        self._last = ""

    def after_call(self, episode: E, digest: str, seconds: float) -> None:
        """Makes a snapshot if one is due. A failure does not stop play."""
        self._played += seconds
        if not self._folder or self._seconds is None or self._played < self._seconds or digest == self._last:
            return
        self._played = 0
        try:
            self._folder.mkdir(exist_ok=True, mode=0o700)
            write_whole(self._folder / digest, dump(episode), 0o600)
        except Exception as error:  # noqa: BLE001 - The environment's own code takes part.
            logger.warning("No snapshot of the environment was made: %s", cause_of(error))
            return
        for name, file in self._files().items():
            if name not in (digest, self._last):
                file.unlink()
        self._last = digest

    def newest_of(self, digests: Sequence[str]) -> tuple[int, E | None]:
        """The episode of the last of these digests that has a sound snapshot, and its number from 1."""
        files = self._files()  # A digest comes from a log, so no path is made of it.
        for number, digest in reversed(list(enumerate(digests, 1))):
            if digest in files and (episode := self._checked(files.pop(digest))):
                self._last = digest
                return number, episode
        return 0, None

    def _checked(self, file: Path) -> E | None:
        try:
            episode = load(file.read_bytes())
            if episode.digest() == file.name:
                return cast(E, episode)
            logger.warning("A snapshot of the environment is not the state that was logged.")
        except Exception as error:  # noqa: BLE001 - The environment's own code takes part.
            logger.warning("A snapshot of the environment cannot be loaded: %s", cause_of(error))
        return None

    def _files(self) -> dict[str, Path]:
        return {file.name: file for file in self._folder.glob("*")} if self._folder else {}
