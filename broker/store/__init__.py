"""The files of a home's own nats-server: synced while it runs, and checked before it opens them."""
