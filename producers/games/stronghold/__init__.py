"""Stronghold Crusader: Definitive Edition. A separate reader gives its state, and it gets real input."""
