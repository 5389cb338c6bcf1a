"""Which variables of the environment hold secrets."""

import os
import re

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|LONGPLAY_NOTIFY", re.IGNORECASE)
_KEY_FILE = "LONGPLAY_NATS_KEY"  # It holds a path, which every role needs.


def secret_variables(shortest: int = 0) -> dict[str, str]:
    """The variables that may be secret, and have at least so many characters, by name."""
    return {
        name: value
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and name != _KEY_FILE and len(value) >= shortest
    }
