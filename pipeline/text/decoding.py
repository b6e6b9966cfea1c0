"""From the bytes of a user's file to its text."""

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le"]  # the likeliest first
_MOST_NOISE = 1.5  # the library takes digits beside a symbol for noise, and a NUL for much more


def decode(data: bytes) -> str | None:
    """The text in UTF-8, UTF-16 or Windows-1252; None if it is in none of them."""
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=_MOST_NOISE)
    return next(map(str, sorted(readings, key=lambda text: _ENCODINGS.index(text.encoding))), None)
