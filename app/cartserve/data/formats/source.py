"""An uploaded file, and what is known before it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cartserve.basics.labels import Label
from cartserve.data.formats.header import HEAD_ROWS
from cartserve.data.formats.json_tables import NamesByWidth
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.precedent import Precedent
from cartserve.errors import BadInput
from cartserve.reports.findings import MOST_LISTED_ROWS, Finding, Topic
from cartserve.reports.warnings import WarningCode


@dataclass(frozen=True)
class Source:
    findings: list[Finding] = field(default_factory=list, init=False)
    """What its readers assumed or left out."""
    field: str
    options: ReadOptions
    limits: Limits
    known_names: frozenset[str]
    names_for: NamesByWidth | None
    """Names a model's columns, in a file without a header."""
    precedent: Precedent

    def refuse(self, problem: str, row: int | None = None) -> BadInput:
        return BadInput(f"`{self.field}` {problem}", field=self.field, row=row)

    def report(
        self,
        topic: Topic,
        value: Label,
        evidence: str,
        warning: WarningCode | None = None,
        rows: Sequence[int] | None = None,
    ) -> None:
        listed = None if rows is None else list(rows[:MOST_LISTED_ROWS])
        self.findings.append(
            Finding(topic=topic, value=value, evidence=evidence, file_rows=listed, warning=warning)
        )

    @property
    def head_rows(self) -> int:
        return HEAD_ROWS + (self.options.header_row or 0)
