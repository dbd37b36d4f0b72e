"""Find the notes that stand below a table in a sheet or text file."""

import re
from collections.abc import Sequence

from cartserve.data.formats.header import count_filled, looks_like_number

TAIL_ROWS = 200

_SAYS_NOTE = re.compile(
    r"(?i)\s*(sources?|notes?|remarks?|quelle|fuente|fonte|bron|anmerkung(en)?|источник|注)\s*[:：]"
)
_OPENS_LIKE_A_NOTE = re.compile(
    r"(?i)[*#†‡©]+\s*\w.*\s|\(?\d+ (rows?|records?)\b|(generated|exported|printed|copyright)\s"
    r"|[-=_+|]{3,}$|end of (report|file|data)"
)
_WORDS_IN_A_NOTE = 4


def count_footer_rows(tail: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> int:
    """How many of the `tail` rows, from the end, are notes. `body` is the start of the data."""
    filled = [row for row in body if count_filled(row)]
    if not filled or all(len(row) < 2 for row in filled):
        return 0
    width = max(map(count_filled, filled))
    start = len(tail)
    # The commas in a note can make it as wide as the table.
    while start and (
        count_filled(row := tail[start - 1]) < max(width, 2) or _SAYS_NOTE.match(row[0])
    ):
        start -= 1
    is_spaced = len(body) > 1 and not count_filled(body[1])
    for index in range(start, len(tail)):
        is_apart = index > 0 and not count_filled(tail[index - 1]) and not is_spaced
        if _is_note(tail[index], is_apart, width, filled):
            return len(tail) - index if _holds_no_data(tail[index + 1 :], width) else 0
    return 0


def _is_note(row: Sequence[str], is_apart: bool, width: int, body: Sequence[Sequence[str]]) -> bool:
    cells = [(position, cell.strip()) for position, cell in enumerate(row) if cell.strip()]
    if not cells:
        return False
    position, text = cells[0]
    above = [
        each[position].strip() for each in body if len(each) > position and count_filled(each) > 1
    ]
    is_sparse = 2 * len(cells) <= width + 1
    is_sparse &= not any(looks_like_number(cell) for _, cell in cells[1:])
    for opening in (_SAYS_NOTE, _OPENS_LIKE_A_NOTE) if is_sparse else (_SAYS_NOTE,):
        if opening.match(text) and not (above and opening.match(above[0])):
            return True
    if width < 2 or looks_like_number(text) or not re.search(r"[^\W\d]{3}", text):
        return False
    if text in above or not is_sparse:
        return False
    if len(cells) > 1:
        return is_apart
    # Alone in its row, it is still data if its column holds the like of it.
    n_words = len(text.split())
    is_longer = n_words >= _WORDS_IN_A_NOTE and all(len(each.split()) < n_words for each in above)
    is_among_numbers = n_words > 1 and bool(above) and all(map(looks_like_number, above))
    return is_apart or is_longer or is_among_numbers or (n_words > 1 and len(row) == 1)


def _holds_no_data(rows: Sequence[Sequence[str]], width: int) -> bool:
    return all(2 * sum(map(looks_like_number, row)) < width + 1 for row in rows)
