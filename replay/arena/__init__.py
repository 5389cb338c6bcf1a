"""Runs of the CrusaderArena harness, read as Longplay events."""
