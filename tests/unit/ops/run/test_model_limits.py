"""Which of a fork's limits count as chosen, for a model whose server is asked for the rest."""

from msgspec.structs import replace

from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run.fork import settings_for
from longplay.schemas.model import ModelSettings
from support.written import started

PARENT = replace(started(), model=ModelSettings("ollama:m", window=8192))


def test_a_fork_with_another_context_does_not_keep_its_parents_window():
    assert settings_for(PARENT, LaunchConfig("toy"), {}).model.window == 8192
    assert settings_for(PARENT, LaunchConfig("toy"), {"context_tokens": 30_000}).model.window is None


def test_a_context_that_was_chosen_for_the_parent_counts_as_chosen_for_its_fork():
    chosen = replace(PARENT, rules=PARENT.rules.changed(context_tokens=4000))

    assert "rules.context_tokens" in settings_for(chosen, LaunchConfig("toy"), {}).stated
    assert "rules.context_tokens" not in settings_for(PARENT, LaunchConfig("toy"), {}).stated
