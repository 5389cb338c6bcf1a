"""Every kind of event. A field added later needs a default; any other change needs a new `v`."""
# ruff: noqa: F403

from longplay.schemas.events.agent import *
from longplay.schemas.events.baseline import *
from longplay.schemas.events.body import *
from longplay.schemas.events.body import Body, OwnRole
from longplay.schemas.events.catch_up import *
from longplay.schemas.events.emulation import *
from longplay.schemas.events.environments import *
from longplay.schemas.events.host import *
from longplay.schemas.events.metered import *
from longplay.schemas.events.outside import *
from longplay.schemas.events.prompts import *
from longplay.schemas.events.queue import *
from longplay.schemas.events.runs import *
from longplay.schemas.events.series import *
from longplay.schemas.events.storage import *
from longplay.schemas.events.tools import *
from longplay.schemas.events.watchdogs import *

MODEL_FACING = False

KINDS: dict[str, type[Body]] = {body.kind: body for body in Body.__subclasses__()}


def written_by(role: OwnRole) -> list[type[Body]]:
    """The kinds of event that a role writes."""
    return [body for body in KINDS.values() if role in body.writers]
