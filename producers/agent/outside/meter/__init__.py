"""The meter, which forwards an outside agent's requests to the run's provider, and logs and prices them.

`meter.py` admits a request, `exchange.py` sends it, and `parts.py` turns its body into what the log keeps.
"""

MODEL_FACING = False
