"""Back ends: the shared code on which games of one kind are built."""
