"""The log as it is stored, so that a test sees an event that was written twice or by a fenced process."""


async def read_raw(log, select, after=0):
    return [event async for batch in log.raw_batches(select, after) for event in batch]
