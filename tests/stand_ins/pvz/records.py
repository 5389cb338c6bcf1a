"""The stand-in's state, laid out as build 1.2.0.1096 is documented to lay out its own."""

import struct

APP_POINTER = 0x731C50
APP, PROFILE, CURSOR, INTRO, BANK, BOARD = 0, 0xA00, 0xB00, 0xB80, 0xC00, 0x1000
MOWERS, GRAVES, COINS, ZOMBIES, PLANTS = 0x7000, 0x7400, 0x8000, 0xC000, 0x12000
ADVICE = 0x6800
SIZE = 0x1E000


def lay_out(app, base):
    """The bytes for the address `base`, which is the app's."""
    memory = bytearray(SIZE)

    def put(start, *fields):
        for offset, code, value in fields:
            struct.pack_into(f"<{code}", memory, start + offset, value)

    board = app.board
    put(APP, (0x4B4, "i", 10), (0x868, "I", base + BOARD if board else 0), (0x91C, "i", app.screen))
    put(APP, (0x918, "i", getattr(app, "mode", 0)), (0x94C, "I", base + PROFILE))
    put(PROFILE, (0x50, "i", app.level), (0x54, "i", 1234))
    if not board:
        return memory
    put(INTRO, (0x2C, "?", app.choosing and not app.lines))
    mallet = 7 if board.level == 15 else 0
    held = 6 if board.holding == "shovel" else 1
    put(CURSOR, (0x30, "i", held if board.holding else mallet))
    put(BOARD, (0x150, "I", base + CURSOR), (0x15C, "I", base + BANK), (0x174, "I", base + INTRO))
    put(BOARD, (0x158, "I", base + ADVICE))
    put(ADVICE, (0x4, "128s", board.advice.encode()), (0x88, "i", max(0, board.advice_until - board.ticks)))
    put(BOARD, (0x17C, "?", app.paused), (0x5564, "i", board.lawn), (0x5568, "i", board.level))
    put(BOARD, (0x5578, "i", board.sun), (0x557C, "i", board.waves), (0x5580, "i", board.ticks))
    put(BOARD, (0x5594, "i", board.wave), (0x5609, "?", board.level > 4 and not board.conveyor))
    ground = [3 if board.is_water(row) else 1 if row in board.rows else 2 for row in range(6)]
    put(BOARD, (0x5624, "?", board.awarded), (0x180, "216s", struct.pack("<6i", *ground) * 9))
    put(BANK, (0x24, "i", board.slots))
    for slot in range(10):
        card = board.cards[slot] if slot < len(board.cards) and not app.choosing else None
        put(BANK + 0x50 * slot, *(_card(board, slot, card) if card else [(0x5C, "i", -1)]))
    for things, pointer, start, size, fields in (
        (board.zombies, 0xA8, ZOMBIES, 0x168, _zombie),
        (board.plants, 0xC4, PLANTS, 0x14C, _plant),
        (board.coins, 0xFC, COINS, 0xD8, _coin),
        (board.mowers, 0x118, MOWERS, 0x48, _mower),
        (board.graves, 0x134, GRAVES, 0xEC, _grave),
    ):
        put(BOARD, (pointer, "I", base + start), (pointer + 4, "i", len(things)))
        for slot, thing in enumerate(things):
            put(start + size * slot, *fields(thing))
    return memory


def _card(board, slot, card):
    left, top, width, height = board.card_box(slot)
    yield from (
        (0x30, "i", left - 10 - int(card.slide)),
        (0x34, "i", top),
        (0x38, "i", width),
        (0x3C, "i", height),
    )
    yield from ((0x4C, "i", card.done), (0x50, "i", card.total), (0x58, "i", int(card.slide)))
    yield from ((0x5C, "i", card.kind), (0x70, "?", not card.total and board.holding is not card))


def _zombie(z):
    yield from ((0x1C, "i", z.row), (0x24, "i", z.kind), (0x28, "i", z.dying is not None), (0x2C, "f", z.x))
    yield from ((0xC8, "i", z.body), (0xD0, "i", z.armour), (0xEC, "?", z.dead))


def _plant(p):
    yield from ((0x1C, "i", p.row), (0x24, "i", p.kind), (0x28, "i", p.column), (0x40, "i", p.health))
    yield from ((0x141, "?", p.dead), (0x143, "?", p.asleep))


def _coin(c):
    return (
        (0x24, "f", c.x),
        (0x28, "f", c.y),
        (0x38, "?", c.dead),
        (0x50, "?", c.collected),
        (0x58, "i", c.kind),
    )


def _mower(m):
    return (0x14, "i", m.row), (0x2C, "i", m.state), (0x30, "?", m.dead)


def _grave(g):
    return (0x08, "i", 1), (0x10, "i", g.column), (0x14, "i", g.row), (0x20, "?", g.dead)
