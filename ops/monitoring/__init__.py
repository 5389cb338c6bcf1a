"""Prometheus and Grafana files. `longplay monitoring` copies them to a folder."""
