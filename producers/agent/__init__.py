"""The agent: asks the model and turns its replies into tool calls."""
