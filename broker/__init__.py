"""The only code that knows NATS."""

MODEL_FACING = False
