"""The back end for games whose state another program reads, and prints as one JSON sample a line."""
