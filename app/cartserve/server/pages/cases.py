"""What a model's page needs to ask for a case, in a form or with curl."""

import json
import shlex
from dataclasses import dataclass

from cartserve.basics.labels import Label
from cartserve.explain.wording import plain_value
from cartserve.model.model import Model
from cartserve.model.schema import Feature


@dataclass(frozen=True)
class CaseField:
    feature: Feature
    low: Label | None
    high: Label | None

    @property
    def zone(self) -> str | None:
        """The zone that the model reads this column in, unless it is UTC or none."""
        return None if self.feature.clock is None else self.feature.clock.label

    @property
    def control(self) -> str:
        """`select`, `textarea`, or the type of an `input`. A category with words takes any text."""
        if self.feature.type == "text" or self.feature.words:
            return "textarea" if self.feature.type == "text" else "text"
        if self.feature.type != "datetime":
            return "number" if self.feature.type == "number" else "select"
        if self.feature.time_only:
            return "time"
        return "date" if self.feature.whole else "datetime-local"


def case_fields(model: Model) -> list[CaseField]:
    """The most important first."""
    importances, fields = model.importances(), []
    for column in sorted(model.used_columns, key=lambda column: -importances[column]):
        feature = model.schema.features[column]
        ends = (
            None if end is None else plain_value(feature, end)
            for end in (feature.low, feature.high)
        )
        fields.append(CaseField(feature, *ends))
    return fields


def curl_arguments(fields: list[CaseField], has_key: bool) -> str:
    """All that follows the address."""
    row = {
        field.feature.name: next(
            iter(field.feature.categories or field.feature.words or []), field.high
        )
        for field in fields
    }
    key = '-H "Authorization: Bearer $KEY" ' if has_key else ""
    body = shlex.quote(json.dumps({"data": [row]}, ensure_ascii=False))
    return f"{key}-H 'Content-Type: application/json' -d {body}"
