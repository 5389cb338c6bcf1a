"""`baseline:random`."""

from collections import Counter

from longplay.producers.random_player import random_player

MOVES = [("go", {"to": place}) for place in "abcd"]


def moves_of(seed, count, memory=None):
    player, memory = random_player(MOVES, seed), memory or {}
    return [arguments["to"] for _ in range(count) for _, arguments in player([], memory).calls]


def test_the_seed_alone_decides_the_moves_and_they_go_on_from_the_memory():
    assert moves_of(1, 20) == moves_of(1, 20) != moves_of(2, 20)
    assert moves_of(1, 15, {"moves": 5}) == moves_of(1, 20)[5:]


def test_each_move_is_as_likely():
    counts = Counter(moves_of(1, 4000))
    assert all(900 < counts[place] < 1100 for place in "abcd")
