"""What a model knows about its columns."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from cartserve.basics.frozen import Frozen, is_unset
from cartserve.basics.labels import (
    Label,
    Task,
    category_key,
    numbers_among,
)
from cartserve.model.clocks import Clock

ColumnType = Literal["number", "category", "datetime", "text"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]
DatePart = Literal["weekday", "month", "hour", "week"]
Costs = dict[str, dict[str, Annotated[float, Field(ge=0, le=1e50)]]]
"""By the true class, and then by the class that is predicted."""
Threshold = Annotated[float, Field(gt=0, le=1)]

UNSEEN = -1.0
"""The code of a category that training never met."""

FRACTION = "fraction"
"""The unit of a sheet's percentages, in which 12% is 0.12."""
DURATION = "duration"
"""The unit of lengths of time that were written as 1:05:30 or the like. They count in seconds."""

_WORDS_FOR_TRUTH = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"))
_WITH_DECIMALS = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")


class Feature(Frozen):
    """A column as training met it, or a part of one.

    Trees see categories as codes, and times as seconds. Of a text they see whether it is missing,
    and for each of its words a 1 or a 0.
    """

    name: str
    type: ColumnType
    categories: list[str] = Field(default_factory=list)
    ordered: bool | None = Field(None, exclude_if=is_unset)
    """The categories are listed from low to high, and their codes are split like numbers."""
    other_spellings: dict[str, int] = Field(default_factory=dict)
    case_sensitive: bool = False
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    time_only: bool = False
    """Seconds count from midnight, rather than from 1970-01-01."""
    clock: Clock | None = Field(None, exclude_if=is_unset)
    """The clock that those seconds are on. None is UTC."""
    whole: bool = False
    """Every value was a whole number, or a date without a time."""
    low: float | None = None
    high: float | None = None
    had_missing: bool | None = Field(None, exclude_if=is_unset)
    """None in a model of format 1, and until a model is trained."""
    missing_values: list[Label] | None = Field(None, exclude_if=is_unset)
    """What stands for missing in this column, beside the schema's own markers."""
    unit: str | None = Field(None, exclude_if=is_unset)
    """What stood beside the numbers, such as `%`, `$` or `kg`; or `FRACTION` or `DURATION`."""
    part: DatePart | None = Field(None, exclude_if=is_unset)
    words: list[str] | None = Field(None, exclude_if=is_unset)
    """Those of a text or a category that can be split on. A model keeps only those that are."""

    @model_validator(mode="after")
    def _drop_range_of_categories(self) -> Self:
        """An imported model may claim one."""
        if self.type == "category":
            vars(self).update(low=None, high=None)
        return self

    @property
    def word(self) -> str | None:
        """The word that this part of a column tells of, if it is a `WordFeature`."""
        return None

    @property
    def is_part(self) -> bool:
        """Whether it is a date's part or a word, rather than a column."""
        return self.part is not None or self.word is not None

    @property
    def is_read_as_text(self) -> bool:
        return self.type in ("category", "text")

    @cached_property
    def place_of_word(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words or [])}

    def with_words(self, words: list[str]) -> "Feature":
        """Unlike `model_copy`, this leaves behind what was worked out from the old words."""
        fields = {name: getattr(self, name) for name in Feature.model_fields}
        fields["words"] = words or None
        return Feature.model_construct(**fields)

    @property
    def is_nominal(self) -> bool:
        """Whether its values have no order, so that a split lists those that go left."""
        return self.type == "category" and not self.ordered

    @property
    def is_of_format_1(self) -> bool:
        """Such a feature does not say whether it had a unit."""
        return self.had_missing is None

    @cached_property
    def code_by_spelling(self) -> dict[str, int]:
        return self.other_spellings | {text: code for code, text in enumerate(self.categories)}

    @cached_property
    def code_by_key(self) -> dict[str, int]:
        codes = {
            category_key(text, self.case_sensitive): code
            for code, text in enumerate(self.categories)
        }
        for key, code in list(codes.items()):
            # JSON cannot say 1.50, and many programs write true and false as 1 and 0.
            if _WITH_DECIMALS.fullmatch(key):
                codes.setdefault(repr(float(key)), code)
            elif key in ("false", "true") and len(self.categories) <= 2:
                codes.setdefault("1" if key == "true" else "0", code)
        for true, false in _WORDS_FOR_TRUTH:
            keys = {key.casefold(): code for key, code in codes.items()}
            if {true, false} <= keys.keys() and len(self.categories) <= 3:  # One may be `NA`.
                for word, same in (("true", true), ("t", true), ("false", false), ("f", false)):
                    codes.setdefault(word, keys[same])
        return codes


class WordFeature(Feature):
    """It is 1 where the column of this name contains the word. It is never stored."""

    own_word: str

    @property
    def word(self) -> str:
        return self.own_word

    @classmethod
    def all_of(cls, column: Feature) -> list[Feature]:
        blank = cls(name=column.name, type="number", whole=True, low=0, high=1, own_word="")
        return [blank.model_copy(update={"own_word": word}) for word in column.words or []]


class Schema(Frozen):
    """The table that a model learns from."""

    task: Task
    target: Feature
    classes: list[Label] | None = None
    features: list[Feature] = Field(min_length=1)
    input_columns: list[str]
    """Every column but the target, in order, with those that were left out."""
    weight: str | None = None
    missing_values: list[Label] | None = None
    group: str | None = Field(None, exclude_if=is_unset)
    time: str | None = Field(None, exclude_if=is_unset)
    """These two columns were named by the caller, or found."""
    independent_rows: bool | None = Field(None, exclude_if=is_unset)
    costs: Costs | None = Field(None, exclude_if=is_unset)
    threshold: Threshold | None = Field(None, exclude_if=is_unset)
    positive_class: Label | None = Field(None, exclude_if=is_unset)
    """These three say how probabilities become a decision."""
    date_parts: list[Feature] | None = Field(None, exclude_if=is_unset)
    """Worked out from date columns, and named after them."""

    @cached_property
    def split_features(self) -> list[Feature]:
        """All that a tree can split on, in the order in which it numbers them."""
        words = (word for each in self.features if each.words for word in WordFeature.all_of(each))
        return [*self.features, *(self.date_parts or []), *words]

    @cached_property
    def column_of_feature(self) -> list[int]:
        """For each of `split_features`, its place in `features`, or that of its column."""
        places = {feature.name: place for place, feature in enumerate(self.features)}
        return [places[feature.name] for feature in self.split_features]

    def keeping(self, is_kept: Sequence[bool]) -> "Schema":
        """Keep only these of the `split_features`. A column's parts must go if it does."""
        kept = list(compress(self.split_features, is_kept))
        words: dict[str, list[str]] = {}
        for feature in kept:
            if feature.word is not None:
                words.setdefault(feature.name, []).append(feature.word)
        return self.changed(
            features=[
                each.with_words(words.get(each.name, [])) if each.words else each
                for each in kept
                if not each.is_part
            ],
            date_parts=[each for each in kept if each.part is not None] or None,
        )

    def index_of(self, column: str) -> int:
        """The place in `features` of the one that has exactly this name."""
        return [feature.name for feature in self.features].index(column)

    def class_index(self, label: Label) -> int | None:
        return self.target.code_by_key.get(category_key(label, self.target.case_sensitive))

    def changed(self, **changes: Any) -> "Schema":
        """Unlike `model_copy`, this leaves behind what was worked out from the old fields."""
        fields = {name: getattr(self, name) for name in Schema.model_fields}
        return Schema.model_construct(**fields | changes)

    @cached_property
    def all_columns(self) -> list[str]:
        return [*self.input_columns, self.target.name]

    @cached_property
    def n_outputs(self) -> int:
        """How many numbers a prediction has: one for each class, or just one."""
        return 1 if self.classes is None else len(self.classes)

    @cached_property
    def label_type(self) -> type:
        """The one type that holds every prediction, for formats that cannot mix types."""
        labels = self.classes or [0.0]
        kinds = set(map(type, labels))
        if kinds == {int}:
            fit_64_bits = all(abs(int(label)) < 2**63 for label in labels)
            return int if fit_64_bits else str
        if kinds == {bool}:
            return bool
        return float if kinds <= {int, float} else str

    def markers_of(self, feature: Feature) -> list[Label]:
        """The listed cells that stand for missing in this column."""
        return (self.missing_values or []) + (feature.missing_values or [])

    def sentinels_of(self, feature: Feature) -> tuple[float, ...]:
        """Those of them that are numbers, in a column of numbers."""
        return numbers_among(self.markers_of(feature)) if feature.type == "number" else ()
