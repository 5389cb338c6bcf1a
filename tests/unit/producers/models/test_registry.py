"""From a model's name to its provider, and a provider that a newcomer adds."""

import pytest

from longplay.producers.models.registry import provider_for
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings


@pytest.mark.parametrize(
    "model", ["", "gpt-5", "openai", "openai:", "openai: ", "opnai:gpt", "chat:a\nb", "command:"]
)
def test_an_unknown_model_lists_the_choices(model):
    with pytest.raises(UsageError, match=r"anthropic:NAME.*command:PROGRAM, baseline:idle, baseline:script"):
        provider_for(ModelSettings(model))
