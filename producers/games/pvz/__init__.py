"""Plants vs. Zombies, Game of the Year edition, read from its memory and played with the mouse."""
