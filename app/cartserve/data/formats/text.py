"""Bytes to text."""

import io
from typing import IO

from charset_normalizer import from_bytes

from cartserve.data.formats.grid import Source

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SAMPLE_BYTES = 1 << 18


def open_text(file: IO[bytes], source: Source) -> io.TextIOWrapper:
    """With every kind of line end read as `\\n`, and without a byte-order mark."""
    encoding = source.options.encoding or _detect_encoding(file, source)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except (LookupError, ValueError):
        raise source.refuse(f"cannot be read: {encoding!r} is not a text `encoding`.") from None
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _detect_encoding(file: IO[bytes], source: Source) -> str:
    # Encodings differ only outside ASCII, so the sample is the first block that goes there.
    sample = block = file.read(_SAMPLE_BYTES)
    while block and block.isascii():
        block = file.read(_SAMPLE_BYTES)
    sample = block + file.read(_SAMPLE_BYTES) if block else sample
    wide = sample.count(b"\0") * 10 > len(sample)  # UTF-16 has one in every ASCII character.
    if file.read(1):  # Cut after a whole character.
        end = sample.rfind(b"\n") + 1
        sample = sample[: end + (wide and end % 2)] or sample
    allowed = [name for name in _ENCODINGS if ("16" in name) == wide]
    matches = from_bytes(sample, cp_isolation=allowed, threshold=100, preemptive_behaviour=False)
    readable = [name for match in matches for name in match.could_be_from_charset]
    if not readable:
        raise source.refuse(
            "is not a table in UTF-8, UTF-16 or Windows-1252, nor a workbook or Parquet file. "
            "For another text encoding, set `encoding`."
        )
    return "utf_8" if "utf_8" in readable else readable[0]
