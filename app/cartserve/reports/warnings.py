"""The warnings that come with a model, a score or a prediction."""

import json
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto

from pydantic import Field

from cartserve.basics.frozen import Frozen, is_unset

WARNINGS_HEADER = "X-Warnings"
_LONGEST_HEADER = 3_000


class WarningCode(StrEnum):
    """Every kind of warning. Stored models hold these, so none may ever be removed."""

    # Columns that training leaves out.
    IDENTIFIER = auto()
    UNREADABLE_COLUMN = auto()

    # How cells were read.
    MERGED_SPELLINGS = auto()
    CASE_KEPT = auto()
    MIXED_COLUMN = auto()
    READ_AS_CODES = auto()
    UNIT_DROPPED = auto()
    READ_AS_SECONDS = auto()
    LIKELY_DATES = auto()
    FREE_TEXT = auto()
    RARE_CATEGORIES = auto()
    CENTURY_ASSUMED = auto()
    OWN_CLOCK = auto()
    CLOCK_UNKNOWN = auto()
    EMPTY_COLUMN = auto()
    READ_AS_MISSING = auto()
    LIKELY_MISSING_VALUE = auto()
    ABSENT_KEYS = auto()

    # How a file was read.
    ENCODING_ASSUMED = auto()
    NO_HEADER = auto()
    HEADER_REPLACED = auto()
    ROWS_ABOVE_HEADER = auto()
    ROWS_BELOW_HEADER = auto()
    ROWS_BELOW_TABLE = auto()
    REPEATED_HEADER = auto()
    RAGGED_ROWS = auto()
    TOTAL_ROWS = auto()

    # The target.
    TASK_GUESSED = auto()
    MISSING_LABELS = auto()
    EXTREME_TARGET = auto()
    RARE_CLASS = auto()

    # Rows that belong together.
    COPIED_ROWS = auto()
    OVERSAMPLED = auto()
    GROUPED_ROWS = auto()
    TIME_ORDER = auto()
    USES_IDENTIFIER = auto()
    MISSING_TIMES = auto()

    # The trained model.
    OPTIMISTIC_SCORE = auto()
    NO_BETTER_THAN_BASELINE = auto()
    TARGET_LEAK = auto()
    CLASS_NEVER_PREDICTED = auto()
    PARTIAL_REQUEST = auto()
    SAME_ROWS_SKIPPED = auto()
    CHANGED_COLUMN = auto()
    EDITED_MODEL = auto()

    # Rows that are predicted, scored or checked for drift.
    UNSEEN_CATEGORY = auto()
    UNSEEN_LABEL = auto()
    UNSEEN_MISSING = auto()
    OUT_OF_RANGE = auto()
    UNREADABLE_CELL = auto()
    NOT_COMPARED = auto()
    BANDED = auto()

    # Answers that are kept under keys, and their outcomes.
    MISSING_KEY = auto()
    UNKNOWN_KEYS = auto()
    ANSWERED_AGAIN = auto()
    OTHER_TARGET = auto()


class ReportedWarning(Frozen):
    """Something the caller should know. `rows` count from 0, without a file's header."""

    code: WarningCode
    message: str
    column: str | None = None
    rows: list[int] | None = None
    value: float | None = Field(
        None, description="The number that may stand for missing.", exclude_if=is_unset
    )


def as_header(warnings: Sequence[ReportedWarning]) -> str:
    """Give them as JSON in ASCII, without their rows, and short enough for any proxy.

    If the messages do not fit, each kind of warning is named once.
    """
    whole = [each.model_dump(exclude={"rows"}, exclude_none=True) for each in warnings]
    if len(text := json.dumps(whole)) <= _LONGEST_HEADER:
        return text
    counts = Counter(each.code for each in warnings)
    return json.dumps(
        [
            {"code": code, "message": f"`{code}`, {count:,} times. Ask for JSON to learn more."}
            for code, count in counts.items()
        ]
    )
