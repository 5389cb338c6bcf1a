"""Ollama, through its own API. Its OpenAI-style API cannot set the window, or forbid cutting a prompt."""
