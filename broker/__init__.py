"""The broker: the log on NATS JetStream, and a home's own server. It is the only code that knows NATS."""

MODEL_FACING = False
