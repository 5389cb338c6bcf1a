"""Training data: the replies of past runs as chat rows, each after the context that it saw."""
