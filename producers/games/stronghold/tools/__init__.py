"""The tools that a model calls in Stronghold Crusader. A module lists its own in `TOOLS`."""
