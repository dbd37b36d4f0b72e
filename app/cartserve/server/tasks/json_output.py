"""JSON whose long lists are written a block at a time, and so are never whole in memory."""

from collections.abc import Iterable
from itertools import islice
from typing import IO, Any, Self

import orjson

_BLOCK_ITEMS = 200
_GAP = b"\0"
"""Holds the place of a long list. JSON never has this byte."""


class LongList:
    def __init__(self, blocks: Iterable[Any]) -> None:
        """`blocks` are lists or arrays, whose items follow each other."""
        self.blocks = blocks

    @classmethod
    def of(cls, items: Iterable[Any]) -> Self:
        rest = iter(items)
        return cls(iter(lambda: list(islice(rest, _BLOCK_ITEMS)), []))


def write_json(content: dict[str, Any], out: IO[bytes]) -> None:
    long_lists: list[LongList] = []

    def leave_gap(long_list: LongList) -> orjson.Fragment:
        long_lists.append(long_list)
        return orjson.Fragment(_GAP)

    text = orjson.dumps(content, leave_gap, orjson.OPT_SERIALIZE_NUMPY)
    for long_list in long_lists:
        before, _, text = text.partition(_GAP)
        out.write(before)
        _write_list(long_list, out)
    out.write(text)


def _write_list(long_list: LongList, out: IO[bytes]) -> None:
    out.write(b"[")
    for number, block in enumerate(filter(len, long_list.blocks)):
        out.write(b"," * (number > 0))
        out.write(memoryview(orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY))[1:-1])
    out.write(b"]")
