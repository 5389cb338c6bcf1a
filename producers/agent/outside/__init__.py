"""Outside agents: programs that play by making calls, under the same referee as the built-in loop.

- `session.py` is all that such an agent can do. Python, HTTP and MCP are thin layers over it.
- `player.py` hands the session's requests to the referee, one for each turn.
- `messages.py` turns the log into what the agent is told.
"""
