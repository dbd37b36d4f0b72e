"""An uploaded file, and what is known before it is read."""

from dataclasses import dataclass, field

from cartserve.data.formats.header import HEAD_ROWS
from cartserve.data.formats.json_tables import NamesByWidth
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.errors import BadInput
from cartserve.reports.warnings import ReportedWarning, WarningCode


@dataclass(frozen=True)
class Source:
    warnings: list[ReportedWarning] = field(default_factory=list, init=False)
    """What its readers assumed or left out."""
    field: str
    options: ReadOptions
    limits: Limits
    known_names: frozenset[str]
    names_for: NamesByWidth | None
    """Names a model's columns, in a file without a header."""

    def refuse(self, problem: str, row: int | None = None) -> BadInput:
        return BadInput(f"`{self.field}` {problem}", field=self.field, row=row)

    def report(self, code: WarningCode, message: str) -> None:
        self.warnings.append(ReportedWarning(code=code, message=message))

    @property
    def head_rows(self) -> int:
        return HEAD_ROWS + (self.options.header_row or 0)
