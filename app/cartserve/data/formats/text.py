"""Bytes to text."""

import codecs
import io
import re
from contextlib import suppress
from typing import IO

import chardet

from cartserve.basics.labels import name_key
from cartserve.data.formats.source import Source
from cartserve.reports.findings import Topic
from cartserve.reports.warnings import WarningCode

_WESTERN = "cp1252"
_LATIN = [_WESTERN, "cp1250", "cp1254"]
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 cp932 cp949 cp950 gb18030"
).split()
_BLOCK_BYTES, _FEW_BYTES = 1 << 18, 200
_CELL = re.compile(rb'[^,;\t\n\r"]+')
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LONE_SIGN = re.compile(rb"(?<![\x80-\xff])[\xa0-\xff](?![\x80-\xff])")
_NO_LANGUAGE, _CLEARLY = 0.012, 1.5
"""Signs such as £ score less than the first in any encoding. A clear lead is the second."""


def open_text(file: IO[bytes], source: Source) -> io.TextIOWrapper:
    """With every kind of line end read as `\\n`, and without a byte-order mark."""
    encoding = source.options.encoding or _assume_encoding(_evidence(file), source)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except (LookupError, ValueError):
        raise source.refuse(f"cannot be read: {encoding!r} is not a text `encoding`.") from None
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _evidence(file: IO[bytes]) -> bytes:
    """Give the first different cells that are not ASCII. The rest would only drown them out."""
    block = file.read(_BLOCK_BYTES)
    if b"\0" in block:  # Characters of two or four bytes cannot be cut apart like this.
        return block
    while block and block.isascii():
        block = file.read(_BLOCK_BYTES)
    cells = _CELL.findall(block + file.readline(_BLOCK_BYTES))
    return b"".join(cell + b" " for cell in dict.fromkeys(cells) if not cell.isascii())


def _assume_encoding(evidence: bytes, source: Source) -> str:
    # Other scripts come in runs. Without this, °C would pass for one Korean letter.
    n_lone, n_all = (len(form.findall(evidence)) for form in (_LONE_SIGN, _NOT_ASCII))
    is_latin = 2 * n_lone > n_all and b"\0" not in evidence
    guesses = chardet.detect_all(
        evidence,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=_LATIN if is_latin else _ENCODINGS,
    )
    scores = {each["encoding"]: each["confidence"] for each in guesses if each["encoding"]}
    if not scores:
        raise source.refuse(
            "is not text, nor a workbook or Parquet file. For text, set `encoding`."
        )
    best = max(scores, key=scores.__getitem__)
    if best.startswith("utf"):
        return best
    if settled := _by_precedent(evidence, scores, source):
        return settled
    near = [
        name for name, score in scores.items() if max(_CLEARLY * score, _NO_LANGUAGE) > scores[best]
    ]
    texts = {name: evidence.decode(name, "replace") for name in near}
    if _WESTERN in scores and evidence.decode(_WESTERN, "replace") in texts.values():
        best = _WESTERN
    elif rival := next((name for name in near if texts[name] != texts[best]), None):
        raise source.refuse(f"is not Unicode, and could be {best} or {rival}. Set `encoding`.")
    message = (
        f"`{source.field}` is not Unicode, so the encoding {best} is assumed. If its letters come "
        "out wrong, set `encoding`."
    )
    source.report(Topic.ENCODING, best, message, WarningCode.ENCODING_ASSUMED)
    return best


def _by_precedent(evidence: bytes, scores: dict[str, float], source: Source) -> str | None:
    """Take the encoding in which most words are the model's own, if there are any.

    Otherwise a few cells, which say too little of their language, get that of the model's table.
    """
    known = {word for text in source.precedent.spellings() for word in _words(text)}
    earlier = source.precedent.value(Topic.ENCODING)
    counts = {}
    for name in {*_ENCODINGS, str(earlier)} if known or earlier else ():
        with suppress(LookupError, ValueError):
            if not codecs.lookup(name).name.startswith("utf"):
                counts[name] = len(known & _words(evidence.decode(name)))

    def fit(name: str) -> tuple[int, bool, float, bool]:
        score = scores.get(name, 0) * (_CLEARLY if name == _WESTERN else 1)
        return counts[name], name == earlier, score, name == _WESTERN

    best = max(sorted(counts), key=fit, default=None)
    if best is None or not (counts[best] or (best == earlier and len(evidence) < _FEW_BYTES)):
        return None
    why = "it spells words that the model knows" if counts[best] else "the model's table had it"
    message = (
        f"`{source.field}` is not Unicode, and is read as {best}, since {why}. If its letters "
        "come out wrong, set `encoding`."
    )
    source.report(Topic.ENCODING, best, message, WarningCode.ENCODING_ASSUMED)
    return best


def _words(text: str) -> set[str]:
    """Give those that an encoding can change."""
    return (
        set() if text.isascii() else {word for word in name_key(text).split() if not word.isascii()}
    )
