"""Games that another program reads, printing one JSON sample a line."""
