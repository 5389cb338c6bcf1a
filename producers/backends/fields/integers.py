"""Integers of any width and byte order, decimal codes, and sets of bits."""

from longplay.producers.backends.fields.definition import MemoryField

FIXED_WIDTHS = {f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 24, 32, 64)}
DECIMAL = ("bcd", "digits")
OF_ANY_WIDTH = ("signed", "unsigned", *DECIMAL, "flags", "flag_count")


def width_of(field: MemoryField) -> int | None:
    """The bytes in one such integer, or None for a field of another type."""
    return (field.width or 1) if field.type in OF_ANY_WIDTH else FIXED_WIDTHS.get(field.type)


def bit_range(field: MemoryField) -> tuple[int, int] | None:
    """The lowest and the highest bit that count, if not all do."""
    return (field.bits, field.bits) if isinstance(field.bits, int) else field.bits or None


def decoded(data: bytes, field: MemoryField) -> int | list[int] | None:
    """The number in the bytes, or for `flags` the places of its set bits. None if a digit is above 9."""
    if field.order == "big":
        data = data[::-1]
    if field.type in DECIMAL:
        return _decimal(data[::-1], field)
    low, high = bit_range(field) or (0, 8 * len(data) - 1)
    length = high - low + 1
    number = int.from_bytes(data, "little") >> low & ((1 << length) - 1)
    if field.type == "flags":
        return [place for place, bit in enumerate(reversed(f"{number:b}"), low) if bit == "1"]
    if field.type == "flag_count":
        return number.bit_count()
    is_negative = field.type.startswith(("i", "signed")) and length > 1 and number >> (length - 1)
    return number - (1 << length) if is_negative else number


def _decimal(highest_first: bytes, field: MemoryField) -> int | None:
    digits = highest_first.hex()
    if not digits.isdigit() or (field.type == "digits" and max(highest_first) > 9):
        return None
    return int(digits[1::2] if field.type == "digits" else digits)
