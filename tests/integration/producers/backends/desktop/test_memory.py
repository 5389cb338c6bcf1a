import ctypes
import mmap
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from longplay.broker.system import children
from longplay.producers.backends.desktop import system
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.memory import ProcessMemory, stable
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import UsageError
from support.cli import wait_for


@pytest.fixture
def memory():
    """This process's own, so that a test knows what is in it."""
    with closing(ProcessMemory(os.getpid(), Executable(sys.executable))) as opened:
        yield opened


def test_values_and_pointer_chains(memory):
    record = (ctypes.c_int32 * 2)(7, -9)
    table = (ctypes.c_void_p * 2)(None, ctypes.addressof(record))
    root = ctypes.c_void_p(ctypes.addressof(table))
    start = ctypes.addressof(root)
    assert memory.read(memory.base, 4) == b"\x7fELF"
    assert memory.follow(start) == ctypes.addressof(table)
    assert memory.value(memory.follow(start, 8, 4), "i") == -9
    assert memory.value(memory.follow(start, 8, 0), "ii") == (7, -9)
    with pytest.raises(UnreadableError, match="null"):
        memory.follow(start, 0, 4)


def test_a_string_may_end_where_memory_does(memory, tmp_path):
    with (tmp_path / "pages").open("w+b") as file:
        file.truncate(2 * mmap.PAGESIZE)
        pages = mmap.mmap(file.fileno(), 0)
        file.truncate(mmap.PAGESIZE)  # The second page can no longer be read.
    pages[mmap.PAGESIZE - 6 : mmap.PAGESIZE] = "café\0".encode()
    address = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE - 6
    assert (memory.string(address), memory.string(address, limit=2)) == ("café", "ca")
    with pytest.raises(UnreadableError):
        memory.read(address, 7)


@pytest.mark.parametrize(("address", "size"), [(8, 4), (-8, 4), (2**64 - 8, 4), (4096, 2**40), (4096, -1)])
def test_a_wild_pointer_or_count_is_unreadable(memory, address, size):
    with pytest.raises(UnreadableError) as caught:
        memory.read(address, size)
    assert caught.value.status == "unavailable"


def test_a_dead_process_has_exited_even_before_it_is_reaped():
    python = Executable(sys.executable)
    command = [sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        with closing(ProcessMemory(child.pid, python)) as memory:
            assert memory.read(memory.base, 4) == b"\x7fELF"
            child.kill()
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            assert Path(f"/proc/{child.pid}").exists()
            for look in (lambda: memory.read(memory.base, 4), lambda: ProcessMemory(child.pid, python)):
                with pytest.raises(GameExitedError):
                    look()


def test_stable_tries_again_after_a_bad_pointer_and_reports_a_lasting_one(memory):
    addresses = iter([8, memory.base, memory.base])
    assert stable(lambda: memory.read(next(addresses), 4)) == b"\x7fELF"
    with pytest.raises(UnreadableError) as caught:
        stable(lambda: memory.read(8, 4))
    assert caught.value.status == "unavailable"


def test_a_signature_is_found_in_the_program_or_in_a_library(memory):
    assert memory.scan("7f 45 4C 46 ?? ? 01 " + memory.read(memory.base + 7, 40).hex(" ")) == memory.base
    libc, address = memory.module("LIBC.so.6"), ctypes.cast(ctypes.CDLL(None).qsort_r, ctypes.c_void_p).value
    assert libc.base < address < libc.base + libc.size
    assert memory.scan(memory.read(address, 96).hex(" "), "libc.so.6") == address
    with pytest.raises(UnreadableError, match=r"not loaded libgame\.so\. It has: .*libc\.so\.6"):
        memory.module("libgame.so")


@pytest.mark.parametrize(
    ("signature", "problem"),
    [
        ("00 ?? 00", r"matches \d+ places .* longer"),
        ("DE AD BE EF 13 37 C0 DE", "is not in"),
        ("48 8B5", "'8B5' .* is not a byte"),
        ("?? ??", "matches anything"),
        ("", "matches anything"),
    ],
)
def test_a_signature_that_names_no_one_place_is_refused(memory, signature, problem):
    with pytest.raises(UsageError, match=problem):
        memory.scan(signature)


def test_a_program_that_takes_its_starters_place_while_we_open_it_is_read(monkeypatch):
    program, opened = Executable(children.find_program("sleep")), system.SystemSpace
    starter = subprocess.Popen(["sh", "-c", "read line; exec sleep 600"], stdin=subprocess.PIPE)

    def open_and_let_it_go_on(pid):
        space = opened(pid)
        starter.stdin.close()
        wait_for(lambda: str(program.path) in Path(f"/proc/{pid}/maps").read_text())
        return space

    monkeypatch.setattr(system, "SystemSpace", open_and_let_it_go_on)
    try:
        with closing(ProcessMemory(starter.pid, program)) as memory:
            assert memory.read(memory.base, 4) == b"\x7fELF"
    finally:
        starter.kill()
        starter.wait()
