from longplay.broker.files import load, replacing, save, still_at, try_save

__all__ = ["load", "replacing", "save", "still_at", "try_save"]
