"""The options that settle how a table is read."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cartserve.basics.labels import Label, Task
from cartserve.model.clocks import ZoneName
from cartserve.model.schema import ColumnType, Costs, DateOrder, DecimalMark, Threshold
from cartserve.reports.findings import MOST_LISTED_ROWS, Finding, Topic

TOPIC_OF_OPTION = {
    "encoding": Topic.ENCODING,
    "separator": Topic.SEPARATOR,
    "header_row": Topic.HEADER,
    "decimal": Topic.DECIMAL,
    "date_order": Topic.DATE_ORDER,
    "timezone": Topic.CLOCK,
    "column_types": Topic.TYPE,
    "case_sensitive": Topic.CASE_SENSITIVE,
    "missing_values": Topic.MISSING,
    "task": Topic.TASK,
    "positive_class": Topic.POSITIVE_CLASS,
}
RowNumber = Annotated[int, Field(ge=1, le=2**31)]


class ReadOptions(BaseModel):
    """Rows of a file count from 1, as a spreadsheet shows them."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    missing_values: list[Label] | dict[str, list[Label]] | None = Field(
        None, description="More cell values that mean missing: in every column, or by column."
    )
    decimal: DecimalMark | None = Field(None, description="The decimal mark of numbers in text.")
    date_order: DateOrder | None = Field(
        None, description="How to read 01/02/2024: `day_first` or `month_first`."
    )
    encoding: str | None = Field(None, description="A text file's encoding, such as cp1251.")
    separator: str | None = Field(None, min_length=1, max_length=1)
    sheet: str | None = Field(None, description="The name of a workbook's sheet.")
    header_row: int | None = Field(
        None, ge=0, le=2**31, description="The row with the column names, or 0 if there is none."
    )
    skip_rows: list[RowNumber] | None = Field(None, description="Rows to leave out, such as units.")
    column_names: list[str] | None = Field(None, description="Replaces the header's names.")
    ragged_rows: Literal["refuse", "pad", "skip"] | None = Field(
        None, description="For rows of another length: `pad` adds missing cells at the end."
    )

    @property
    def shared_markers(self) -> list[Label] | None:
        """The `missing_values` of every column."""
        return self.missing_values if isinstance(self.missing_values, list) else None

    @property
    def markers_by_column(self) -> dict[str, list[Label]]:
        return self.missing_values if isinstance(self.missing_values, dict) else {}


class DatasetOptions(ReadOptions):
    """The options that only a table to learn from needs."""

    target: str | None = Field(None, description="The label column.")
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    column_types: dict[str, ColumnType] | None = Field(
        None, description="Overrides inference, and keeps a column that looks like an identifier."
    )
    guess_missing: bool | None = Field(
        None, description="With false, no number such as -999 is taken for missing unless listed."
    )
    ordered: dict[str, list[Label]] | None = Field(
        None,
        description="By column, its categories from low to high. It is then split like a number. "
        "Frames and Parquet files bring their own order, which an empty list drops.",
    )
    case_sensitive: dict[str, bool] | None = Field(
        None, description="By column: whether `a` and `A` are different categories."
    )
    timezone: ZoneName | None = Field(
        None,
        description="An IANA name, such as Europe/Berlin: the clock for weekdays, months and "
        "hours, where a column does not show one.",
    )
    weight: str | None = Field(None, description="The column of row weights.")
    group: str | None = Field(
        None, description="The column whose equal values belong together, such as a customer."
    )
    time: str | None = Field(None, description="The column that orders rows in time.")
    independent_rows: bool | None = Field(None, description="Look for no copies, groups or time.")
    task: Task | None = Field(None, description="By default the criterion or the labels decide.")
    costs: Costs | None = Field(
        None,
        description="By true class, then by predicted class. Other errors cost 1. The cheapest "
        "class is predicted.",
    )
    threshold: Threshold | None = Field(
        None, description="Predict `positive_class` from this probability on."
    )
    positive_class: Label | None = Field(
        None,
        description="Of two classes, the one that `threshold` and `monotonic` speak of. They need "
        "it named. Otherwise it is the rarer.",
    )

    def guesses_sentinels(self, column_markers: list[Label] | None) -> bool:
        """Markers add to what is guessed. An empty list says that nothing is missing."""
        return self.guess_missing is not False and [] not in (self.missing_values, column_markers)

    def findings(self) -> Iterator[Finding]:
        """Give what the caller has settled, so that no step need guess it."""
        for option, topic in TOPIC_OF_OPTION.items():
            given = getattr(self, option)
            for column, values in given.items() if isinstance(given, dict) else [(None, given)]:
                for value in values if isinstance(values, list) else [values]:
                    if value is not None:
                        yield _as_asked(option, topic, value, column)
        for role in ("weight", "group", "time"):
            if (column := getattr(self, role)) is not None:
                yield _as_asked(role, Topic.ROLE, role, column)
        yield from (_as_asked("ignore", Topic.LEFT_OUT, True, name) for name in self.ignore or [])
        if rows := self.skip_rows:
            finding = _as_asked("skip_rows", Topic.ROWS_LEFT_OUT, len(rows), None)
            yield finding.model_copy(update={"file_rows": rows[:MOST_LISTED_ROWS]})


def _as_asked(option: str, topic: Topic, value: Label, column: str | None) -> Finding:
    evidence = f"`{option}` says so."
    return Finding(topic=topic, value=value, evidence=evidence, column=column, set_by="user")
