"""The game host: samples the game and carries out tool calls."""
