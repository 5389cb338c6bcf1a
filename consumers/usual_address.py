"""Where the dashboard is, unless `longplay serve` is told otherwise. Saved pages link to it."""

USUAL_PORT = 4317
USUAL_DASHBOARD = f"http://127.0.0.1:{USUAL_PORT}"
