"""The desktop back end on Linux, with X11."""
