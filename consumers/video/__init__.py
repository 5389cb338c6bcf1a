"""Videos and stills, made from the log alone."""
