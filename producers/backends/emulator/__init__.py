"""The back end for games in an emulator: frame stepping, RAM, save states and framebuffers."""
