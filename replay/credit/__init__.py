"""What `longplay credit` reads from a run: where to fork it, when the forks end, and what its player did."""
