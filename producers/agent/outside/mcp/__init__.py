"""An outside agent's session as an MCP server, whatever its transport.

- `server.py` has the handlers, and is the only module here that imports the SDK.
- `tools.py` has the tools, and reads a call of one as a turn.
- `pages.py` cuts the briefing into results that clients accept.
"""
