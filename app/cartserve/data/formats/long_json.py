"""Parse one long list in a JSON object a piece at a time, so that it is never whole in memory."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from mmap import mmap
from typing import Any

import numpy as np

from cartserve.data.formats.json_text import brackets_of, parse_json
from cartserve.data.limits import Limits
from cartserve.errors import BadInput

_PIECE_BYTES = 1 << 20
_KEY = re.compile(rb'[{,]\s*"(\w+)"\s*:\s*\[$')
_COMMA = re.compile(rb"\s*,")
_LONGEST_KEY = 200
_IN_OBJECT, _IN_LIST = 1, 2


def parse_long_json(
    text: bytes | mmap, keys: Collection[str], limits: Limits
) -> tuple[Any, Iterator[list[Any]]]:
    """Give the whole, with a long list under one of `keys` cut short, and the rest of that list."""
    cuts = _find_cuts(text, keys) if len(text) > _PIECE_BYTES else []
    if len(cuts) < 2:
        return parse_json(text[:], limits), iter(())

    def pieces() -> Iterator[list[Any]]:
        for start, stop in pairwise(cuts):
            if not (comma := _COMMA.match(text, start)):
                raise BadInput(f"The body is not valid JSON: a comma is missing at byte {start:,}.")
            piece = b"[" + text[comma.end() : stop] + b"]"
            yield parse_json(piece, limits, f"From byte {start:,} on, the body")

    return parse_json(text[: cuts[0]] + text[cuts[-1] :], limits), pieces()


def _find_cuts(text: bytes | mmap, keys: Collection[str]) -> list[int]:
    """Give the end of the list's first item, of some later ones, and of its last."""
    cuts: list[int] = []
    is_in_list, last_end = False, 0
    for places, depths in brackets_of(text):
        outer = np.flatnonzero(depths <= _IN_LIST)
        for place, depth in zip(places[outer].tolist(), depths[outer].tolist(), strict=True):
            if not is_in_list:
                key = depth == _IN_LIST and _KEY.search(
                    text[max(0, place - _LONGEST_KEY) : place + 1]
                )
                is_in_list = bool(key and key[1].decode() in keys)
            elif depth <= _IN_OBJECT:
                is_whole = cuts and text[last_end:place].strip() == b""
                return sorted({*cuts, last_end}) if is_whole else []
            else:
                last_end = place + 1
                if not cuts or last_end - cuts[-1] > _PIECE_BYTES:
                    cuts.append(last_end)
    return []
