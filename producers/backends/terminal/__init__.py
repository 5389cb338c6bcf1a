"""The back end for games that run in a terminal. A TOML profile describes each of them."""
