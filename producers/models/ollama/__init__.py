"""`ollama:NAME`: Ollama's own API. Its OpenAI-style one cannot set the window, or forbid cutting a prompt."""
