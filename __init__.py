"""Language models and agents play real games for hours, unattended, with one log of everything."""
