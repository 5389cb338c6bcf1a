"""OpenTTD, a transport game. Its state is read from its memory, and it is played with real input."""
