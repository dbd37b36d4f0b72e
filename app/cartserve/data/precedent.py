"""How a model's own table was read. It settles what a later table leaves open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cartserve.basics.labels import Label, name_key
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding, Topic


@dataclass(frozen=True, eq=False)
class Precedent:
    """It is empty for a first table."""

    features: Sequence[Feature] = ()
    findings: Sequence[Finding] = ()

    def value(self, topic: Topic, column: str | None = None) -> Any:
        """Give what was decided for this column, or else for the whole table. None if nothing."""
        return self._values.get((topic, name_key(column or "")), self._values.get((topic, "")))

    def feature(self, column: str) -> Feature | None:
        return self._features.get(name_key(column))

    def spellings(self) -> Iterator[str]:
        """Give the names of the features, and every way in which their levels were written."""
        for feature in self.features:
            yield feature.name
            yield from feature.code_by_spelling

    @cached_property
    def _values(self) -> dict[tuple[Topic, str], Any]:
        return {(each.topic, name_key(each.column or "")): each.value for each in self.findings}

    @cached_property
    def _features(self) -> dict[str, Feature]:
        return {name_key(feature.name): feature for feature in self.features}


NO_PRECEDENT = Precedent()


def as_earlier(topic: Topic, value: Label | None, column: str) -> Finding:
    """Say that the precedent has settled what a table leaves open."""
    evidence = "The earlier model had it so."
    return Finding(
        topic=topic, value=value, evidence=evidence, column=column, set_by="earlier_model"
    )
