"""The wiring for outside agents: those that connect, those that Longplay starts, and their HTTP endpoint."""
