"""Games in an emulator: frame stepping, RAM, save states and framebuffers."""
