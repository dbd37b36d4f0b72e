"""JSON text to Python values, within the limits."""

import json
import re
from collections.abc import Iterator
from mmap import mmap
from typing import Any

import numpy as np
import orjson

from cartserve.basics.arrays import Ints
from cartserve.data.limits import Limits
from cartserve.data.table import exact_cell
from cartserve.errors import BadInput, OverLimit

_SHORT, _BLOCK = 1 << 14, 1 << 17
_STEP = np.zeros(256, dtype=np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_WHOLE = re.compile(b"0" * 19 + rb"(?<![.0]0{19})")
_NOT_A_NUMBER = re.compile(r"-?(NaN|Infinity)")


def parse_json(text: bytes, limits: Limits, what: str = "The body") -> Any:
    if len(text) > limits.most_json_bytes:
        raise json_too_large(limits)
    _check_nesting(text, limits.max_nesting)
    try:
        value = orjson.loads(text.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        cause = error.msg
        if found := _NOT_A_NUMBER.search(error.doc, max(0, error.pos - 1), error.pos + 9):
            cause = f"{found[0]} is not a JSON number; send null for a missing value"
        raise BadInput(
            f"{what} is not valid JSON at line {error.lineno}, column {error.colno}: {cause}."
        ) from None
    # orjson rounds a whole number past 64 bits to a float, which would merge long codes.
    if _LONG_WHOLE.search(text.translate(_DIGITS_TO_ZEROS)):
        return json.loads(text, parse_int=lambda digits: exact_cell(int(digits)))
    return value


def json_too_large(limits: Limits) -> OverLimit:
    return OverLimit(
        f"The JSON has over {limits.most_json_bytes:,} bytes, the limit "
        "(CARTSERVE_MAX_JSON_BYTES, or MAX_BYTES if lower). Send a large table as a file."
    )


def _check_nesting(text: bytes, most: int) -> None:
    if len(text) < _SHORT and text.count(b"[") + text.count(b"{") <= most:
        return
    if any(depths.max(initial=0) > most for _, depths in brackets_of(text)):
        raise OverLimit(f"The JSON nests over {most} deep, the limit (CARTSERVE_MAX_NESTING).")


def brackets_of(text: bytes | mmap) -> Iterator[tuple[Ints, Ints]]:
    """Block by block, give the places of the brackets outside strings, and the depth after each."""
    depth = in_string = start = 0
    while part := text[start : start + _BLOCK]:
        if b"\\" in part:
            part = part.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        block = np.frombuffer(part, np.uint8)
        folded = block | 0x20  # Makes square brackets curly.
        places = ((folded == ord("{")) | (folded == ord("}")) | (block == ord('"'))).nonzero()[0]
        is_quote = block.take(places) == ord('"')
        is_inside = np.logical_xor.accumulate(is_quote) ^ bool(in_string)
        in_string = (in_string + int(np.count_nonzero(is_quote))) % 2
        places = places[~(is_quote | is_inside)]
        depths = depth + _STEP.take(block.take(places)).cumsum()
        yield start + places, depths
        depth = depths[-1] if len(depths) else depth
        start += len(part) + part.endswith(b"\\")  # What it escapes lies in the next block.
