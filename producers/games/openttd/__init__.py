"""OpenTTD."""
