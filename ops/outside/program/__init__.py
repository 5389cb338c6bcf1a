"""An agent program that Longplay starts: `--model 'agent:COMMAND'`. `role.py` puts the parts together."""
