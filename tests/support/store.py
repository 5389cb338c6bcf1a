"""Ways to damage the files of a home's server."""

from longplay.broker.store import blocks


def block_of(home, stream="LONGPLAY", number=1):
    return blocks.Block(home / f"broker/store/jetstream/longplay/streams/{stream}/msgs/{number}.blk")


def records_of(block, run):
    return [record for record in blocks.records(block.read()) if record.run == run]


def overwrite(block, start, data):
    with block.path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def lose_index(block):
    for index in block.indexes:
        index.unlink(missing_ok=True)
