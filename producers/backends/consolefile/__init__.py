"""A console game that one TOML file describes, for the user's own ROM."""
