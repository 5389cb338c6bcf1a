"""A queue's file with several kinds of models and games."""

from support.cli import TOY

FILE = f"""
[caps]
max_cost = 2
max_turns = 9
[models]
script = "baseline:script"
paid = {{ name = "openai:x", price = "1,2", api_key_env = "QUEUE_TEST_KEY", context_tokens = 30000 }}
client = {{ name = "command:/opt/private/client", price = "0,0" }}
[games]
toy = '{TOY}'
short = {{ source = '{TOY}', max_turns = 4, max_cost = 1 }}
gone = "private/gone.py"
"""
