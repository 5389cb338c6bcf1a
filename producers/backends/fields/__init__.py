"""The language that desktop and console files share: fields in memory, expressions and scenarios."""
