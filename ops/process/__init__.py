"""Longplay's processes: the supervisor, a role's main function and the remote host."""
