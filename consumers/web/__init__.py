"""The dashboard, and the web server that it shares with other consumers."""
