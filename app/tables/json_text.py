"""JSON text to Python values, within the limits."""

import re
from typing import Any

import numpy as np
import orjson

from app.errors import BadInput, OverLimit
from app.settings import Settings

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = np.zeros(256, dtype=np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_NOT_A_NUMBER = re.compile(r"-?(NaN|Infinity)")


def parse_json(text: bytes, limits: Settings, what: str = "The body") -> Any:
    if len(text) > limits.max_json_bytes:
        raise json_too_large(limits)
    _check_nesting(text, limits.max_nesting)
    try:
        return orjson.loads(text.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        cause = error.msg
        if found := _NOT_A_NUMBER.search(error.doc, max(0, error.pos - 1), error.pos + 9):
            cause = f"{found[0]} is not a JSON number; send null for a missing value"
        raise BadInput(
            f"{what} is not valid JSON at line {error.lineno}, column {error.colno}: {cause}."
        ) from None


def json_too_large(limits: Settings) -> OverLimit:
    return OverLimit(
        f"The JSON has over {limits.max_json_bytes:,} bytes, the limit "
        "(CARTSERVE_MAX_JSON_BYTES). Send a large table as a file."
    )


def _check_nesting(text: bytes, most: int) -> None:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    if len(marks) <= most:
        return
    outside_strings = np.frombuffer(b"".join(marks.split(b'"')[::2]), dtype=np.uint8)
    if _STEP[outside_strings].cumsum(dtype=np.int32).max(initial=0) > most:
        raise OverLimit(f"The JSON nests over {most} deep, the limit (CARTSERVE_MAX_NESTING).")
