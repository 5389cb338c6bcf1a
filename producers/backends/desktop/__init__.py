"""Games in a window: memory, capture and input."""
