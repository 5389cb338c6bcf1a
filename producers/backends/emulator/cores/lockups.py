"""A Game Boy that meets an illegal instruction, as a game does when it crashes.

A real one locks up, and its frames go on. PyBoy would never end that frame, so the host would be restarted
from a checkpoint, and the player's crash undone.
"""

import threading
from typing import Any

MODEL_FACING = False
_ILLEGAL_OPCODES = bytes.fromhex("D3 DB DD E3 E4 EB EC ED F4 FC FD")
_INTERRUPT_MASK = 0xFFFF
_LOOP_AT, _LOOP = 0xFEA0, (0x18, 0xFE)  # A jump to itself, in memory that a real console lacks.
_POLL_SECONDS = 0.1


class LockupGuard:
    """Runs a PyBoy's frames, while a thread moves a stuck processor into an endless loop.

    No emulated time passes while it is stuck, so the frames are the same however late the thread comes.
    """

    def __init__(self, pyboy: Any) -> None:
        self._pyboy, self._registers = pyboy, pyboy.register_file
        self._frames_begun = self._frames_ended = 0
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="lockup guard", daemon=True).start()

    def tick(self) -> None:
        self._frames_begun += 1
        self._pyboy.tick()
        self._frames_ended = self._frames_begun

    def is_locked_up(self) -> bool:
        return self._registers.PC == _LOOP_AT and not self._pyboy.memory[_INTERRUPT_MASK]

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        last = None
        while not self._closed.wait(_POLL_SECONDS):
            now = frame, address = self._frames_begun, self._registers.PC
            is_stuck = now == last and frame != self._frames_ended
            if is_stuck and self._pyboy.memory[address] in _ILLEGAL_OPCODES:
                self._lock_up()
            last = now

    def _lock_up(self) -> None:
        self._pyboy.memory[_INTERRUPT_MASK] = 0
        self._pyboy.memory[_LOOP_AT : _LOOP_AT + len(_LOOP)] = list(_LOOP)
        self._registers.PC = _LOOP_AT
