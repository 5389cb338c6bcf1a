"""A stand-in for Stronghold Crusader and its reader. `installed.Installed` sets one up for a test."""
