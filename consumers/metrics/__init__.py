"""The log as Prometheus metrics."""
