from longplay.broker.files import load, patiently, replacing, save, still_at, try_save

__all__ = ["load", "patiently", "replacing", "save", "still_at", "try_save"]
