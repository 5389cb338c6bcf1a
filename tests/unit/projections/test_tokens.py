"""Estimates of a request's size."""

import pytest

from longplay.projections.tokens import Estimator
from longplay.schemas.model import ModelSettings


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("anthropic:claude", 1196),
        ("openai:gpt", 1105),
        ("openrouter:google/gemini", 1120),
        ("chat:pixtral", 3600),
    ],
)
def test_a_picture_is_estimated_from_its_size_and_provider(model, tokens):
    estimator = Estimator(ModelSettings(model))

    assert estimator.picture(1280, 720) == tokens >= estimator.picture(320, 200)
    assert Estimator(ModelSettings(model), picture_tokens=50).picture(1280, 720) == 50
