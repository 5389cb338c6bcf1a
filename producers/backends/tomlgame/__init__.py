"""A desktop game that one TOML file describes."""
