"""The tools that a model calls in OpenTTD. Each module lists its own in `TOOLS`."""
