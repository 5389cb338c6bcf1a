import pytest

from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.backends.terminal.profile import digest
from longplay.producers.games.trek import GAME
from longplay.schemas.errors import UsageError


def test_a_stored_profile_with_resources_opens_with_the_build_that_its_runs_have(tmp_path):
    text = GAME.path.read_text()
    older = text[: text.index("# Beside its yes/no")] + text[text.index("[stats]") :]
    (path := tmp_path / "trek.toml").write_text(f'resources = ["energy", "time_left"]\n{older}')

    assert digest(load_profile(path).profile) == GAME.digest(GAME.profile) == "dbe93b93c7e4"


@pytest.mark.parametrize("seed", ["", "a b", "a;dump", "x" * 15, "é", "1\n"])
def test_a_seed_that_the_game_would_misread_is_refused(seed):
    with pytest.raises(UsageError, match="tournament code"):
        GAME.check_seed(seed)
