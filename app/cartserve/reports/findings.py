"""What was decided while a table was read, on what evidence, and by whom."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Literal, TypeGuard

from pydantic import Field

from cartserve.basics.frozen import Frozen, is_unset
from cartserve.basics.labels import Label
from cartserve.reports.warnings import ReportedWarning, WarningCode

SetBy = Literal["user", "earlier_model", "table"]
MOST_LISTED_ROWS = 100


class Topic(StrEnum):
    """What a finding decides. Stored models hold these, so none may ever be removed."""

    # Of a file.
    ENCODING = auto()
    SEPARATOR = auto()
    HEADER = auto()
    ROWS_LEFT_OUT = auto()

    # Of a column.
    LEFT_OUT = auto()
    TYPE = auto()
    CODES = auto()
    DECIMAL = auto()
    UNIT = auto()
    DATE_ORDER = auto()
    CENTURY = auto()
    CLOCK = auto()
    CASE_SENSITIVE = auto()
    MISSING = auto()
    NOT_MISSING = auto()
    ROLE = auto()

    # Of the target.
    TASK = auto()
    POSITIVE_CLASS = auto()


_OF_SENTINELS = (Topic.MISSING, Topic.NOT_MISSING)


class Finding(Frozen):
    """One decision about a table. What can be read in only one way needs none."""

    topic: Topic
    value: Label | None = Field(description="What was decided.")
    evidence: str
    column: str | None = Field(None, exclude_if=is_unset)
    rows: list[int] | None = Field(
        None, description="Up to 100, from 0 and without a file's header.", exclude_if=is_unset
    )
    file_rows: list[int] | None = Field(
        None, description="Up to 100, as a spreadsheet numbers them.", exclude_if=is_unset
    )
    set_by: SetBy = "table"
    warning: WarningCode | None = Field(
        None, description="If it is also told as a warning.", exclude_if=is_unset
    )


def warnings_of(findings: Iterable[Finding]) -> list[ReportedWarning]:
    """Give the findings that someone should check."""
    return [
        ReportedWarning(
            code=each.warning,
            message=each.evidence,
            column=each.column,
            value=each.value if each.topic in _OF_SENTINELS and _is_number(each.value) else None,
        )
        for each in findings
        if each.warning is not None
    ]


def _is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)
