"""A home's own nats-server: its configuration, and the process that keeps it running."""
