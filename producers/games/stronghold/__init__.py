"""Stronghold Crusader: Definitive Edition, under Proton."""
