"""The overlay: its live feed, a page for OBS, and a window on the game host."""
