"""`longplay doctor --model`: what works with a model, found by asking it."""
