"""How a model's own table was read. It settles what a later table leaves open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cartserve.basics.labels import Label, name_key
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode


@dataclass(frozen=True, eq=False)
class Precedent:
    """It is empty for a first table."""

    features: Sequence[Feature] = ()
    findings: Sequence[Finding] = ()

    def value(self, topic: Topic, column: str | None = None) -> Any:
        """Give what was decided for this column, or else for the whole table. None if nothing."""
        return self._values.get((topic, name_key(column or "")), self._values.get((topic, "")))

    def sentinels(self) -> list[float]:
        """Give the numbers that were guessed to stand for missing."""
        guessed = (each for each in self.findings if each.warning == WarningCode.READ_AS_MISSING)
        return [each.value for each in guessed if isinstance(each.value, float)]

    def found_group(self) -> str | None:
        """Give the column that became the `group` without having been named."""
        roles = (each for each in self.findings if each.topic == Topic.ROLE)
        found = (each for each in roles if each.value == "group" and each.set_by != "user")
        return next((each.column for each in found), None)

    def feature(self, column: str) -> Feature | None:
        return self._features.get(name_key(column))

    def was_withheld(self, column: str) -> bool:
        """Whether the caller kept this column out of the features."""
        return name_key(column) in self._withheld

    def spellings(self) -> Iterator[str]:
        """Give the features' names and words, and every way in which their levels were written."""
        for feature in self.features:
            yield feature.name
            yield from feature.code_by_spelling
            yield from feature.words or []

    @cached_property
    def _values(self) -> dict[tuple[Topic, str], Any]:
        return {(each.topic, name_key(each.column or "")): each.value for each in self.findings}

    @cached_property
    def _withheld(self) -> set[str]:
        return {
            name_key(each.column or "")
            for each in self.findings
            if each.set_by == "user" and each.topic in (Topic.LEFT_OUT, Topic.ROLE)
        }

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
