"""Bytes to text."""

import io
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from cartserve.data.formats.source import Source
from cartserve.reports.warnings import WarningCode

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SAMPLE_BYTES = 1 << 18


def open_text(file: IO[bytes], source: Source) -> io.TextIOWrapper:
    """With every kind of line end read as `\\n`, and without a byte-order mark."""
    encoding = source.options.encoding or _assume_encoding(_sample(file), source)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except (LookupError, ValueError):
        raise source.refuse(f"cannot be read: {encoding!r} is not a text `encoding`.") from None
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _assume_encoding(sample: bytes, source: Source) -> str:
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=_unlikeliness, default=None)
    if match is None:
        raise source.refuse(
            "is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or Parquet file. "
            "For another text encoding, set `encoding`."
        )
    encoding = "utf_8" if "utf_8" in match.could_be_from_charset else match.encoding
    if not encoding.startswith("utf"):
        message = (
            f"`{source.field}` is not Unicode, so the encoding {encoding} is assumed. If "
            "its letters come out wrong, set `encoding`, such as cp1251 or shift_jis."
        )
        source.report(WarningCode.ENCODING_ASSUMED, message)
    return encoding


def _unlikeliness(match: CharsetMatch) -> tuple[bool, bool, bool]:
    """A table has line ends and no NULs, and only UTF-8 is ever valid UTF-8."""
    text = str(match)
    has_lines = "\n" in text or "\r" in text
    return not has_lines, "\0" in text, "utf_8" not in match.could_be_from_charset


def _sample(file: IO[bytes]) -> bytes:
    """A file may not fit in memory, and encodings differ only where it first leaves ASCII."""
    sample = block = file.read(_SAMPLE_BYTES)
    while block and block.isascii():
        block = file.read(_SAMPLE_BYTES)
    sample = block + file.read(_SAMPLE_BYTES) if block else sample
    end = sample.rfind(b"\n") if file.read(1) else -1
    return sample[: end + end % 2] if end > 0 else sample  # Whole characters, of any width.
