"""What `{prompt}` stands for in an agent program's command."""

PROMPT = (
    "You are playing a game through the tools of the MCP server `longplay`. "
    "Call its `briefing` tool first: it gives the rules, the goal and what has happened so far. "
    "Then play as well as you can, until a result says that the run has ended. "
    "Nobody reads your messages or answers questions, so do not stop before that."
)
