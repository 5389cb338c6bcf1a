"""A strict stand-in for the model APIs, on loopback. `ModelServer` says how to script it."""

from stand_ins.model_server.server import ModelServer
from stand_ins.model_server.steps import Fail, Hang, Raw, Received, Say, Trickle

__all__ = ["Fail", "Hang", "ModelServer", "Raw", "Received", "Say", "Trickle"]
