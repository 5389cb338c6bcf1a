"""What an emulator was fed, and what it showed."""
