"""The operating system's part: files, locks, child processes and tasks. Every layer above may use it."""
