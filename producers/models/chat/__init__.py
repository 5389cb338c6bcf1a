"""`chat:NAME`: any server that speaks OpenAI's Chat Completions API."""
