"""Runs of the CrusaderArena harness, read as Longplay events.

The importer follows CrusaderArena's controller.ts, episodes.ts, series.ts, status.ts, interview.ts
and timeline.py.
"""
