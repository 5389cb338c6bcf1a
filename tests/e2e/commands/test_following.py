"""What `replay --follow` prints of events that are in the log already."""

import asyncio
import json

from longplay.broker.source import Source
from longplay.replay import export
from longplay.schemas import envelope, events

COUNT = """
from longplay.projections.fold import Projection

class Count(Projection):
    events: int = 0

    def apply(self, event):
        self.events += 1
"""


class Interventions(Source):
    """A log of 450 events."""

    run = "long"

    async def raw_batches(self, lane=None, follow=False):
        body = events.PersonIntervened("Again.")
        for at in range(450):
            name, data = f"long:operator:1:{at}", envelope.encode_data(body)
            record = envelope.Record(name, self.run, "operator", body.kind, body.v, at, data)
            yield [envelope.decode(record, at + 1, "story")]

    async def blob(self, blob):
        raise KeyError(blob)


def test_a_result_is_printed_after_each_batch_and_not_only_at_the_end(cli):
    (cli.folder / "count.py").write_text(COUNT)
    asyncio.run(export.write(Interventions(), cli.folder / "long.longplay"))

    printed = cli("replay", "long.longplay", "--projection", "count.py:Count", "--follow").stdout

    assert [json.loads(line)["result"]["events"] for line in printed.splitlines()] == [200, 400, 450]
