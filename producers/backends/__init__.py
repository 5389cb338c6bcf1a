"""What games are built on."""
