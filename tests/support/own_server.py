"""A user's own server, whose host lacks some rights."""

import asyncio
import json

from longplay.broker.connection import Address
from longplay.broker.log import connect
from longplay.broker.server.config import USERS, Listen, server_config
from support.servers import Server


class OwnServer(Server):
    """A user's own server, with the accounts of a home's, less the host's right to some kinds."""

    def __init__(self, folder, *missing):
        config = server_config("own", Listen("", 0), folder, 2**30, dict.fromkeys(USERS, "pw"), False)
        self.whole = json.loads(config)["accounts"]
        accounts = json.loads(config)["accounts"]
        rights = accounts["longplay"]["users"][USERS.index("host")]["permissions"]
        rights["publish"] = [subject for subject in rights["publish"] if not subject.endswith(missing)]
        super().__init__(folder, accounts=accounts)

    def start(self):
        async def make_streams():
            async with connect(self.user("longplay")):
                return self

        super().start()
        return asyncio.run(make_streams())

    def user(self, name):
        return Address(self.url.replace("//", f"//{name}:pw@"))

    def mend(self):
        file = self.folder / "server.conf"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"accounts": self.whole}, indent=1) + "\n")
        self.kill()
        self.start()
