"""Give a column's categories the order that was declared for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cartserve.basics.labels import Label, category_key, label_text
from cartserve.data.cells.categories import Categories, is_missing, learn_categories
from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.schema import Feature


def learn_ordered(
    column: Column, declared: Sequence[Label], missing: Missing, case_sensitive: bool | None
) -> Categories:
    """Each declared level keeps its place, whether or not a row has it."""
    levels = [each for each in declared if not is_missing(each, missing)]
    if case_sensitive is None:  # Grades such as `Aa` and `AA` differ in nothing else.
        case_sensitive = len(set(map(category_key, levels))) < len(set(map(label_text, levels)))
    found = learn_categories(column, missing, case_sensitive)
    feature = Feature(
        name=column.name,
        type="category",
        categories=[label_text(level).strip() for level in levels],
        ordered=True,
        case_sensitive=case_sensitive,
    )
    _check_distinct(feature)
    places = [feature.code_by_key.get(category_key(each, case_sensitive)) for each in found.labels]
    is_present = ~np.isnan(found.codes)
    codes = found.codes.copy()
    codes[is_present] = np.array(places, dtype=np.float64)[codes[is_present].astype(np.int64)]
    if len(strays := np.flatnonzero(is_present & np.isnan(codes))):
        raise column.refuse(
            strays,
            f"has no place in the column's order, {listed(feature.categories)}. Add it to "
            "`ordered`, or list it in `missing_values`.",
        )
    spellings = {
        text: place
        for text, code in found.feature.code_by_spelling.items()
        if (place := places[code]) is not None and text != feature.categories[place]
    }
    fields = {name: getattr(feature, name) for name in feature.model_fields_set}
    return replace(
        found, feature=Feature(**fields, other_spellings=spellings), codes=codes, labels=levels
    )


def _check_distinct(feature: Feature) -> None:
    seen = set()
    for level in feature.categories:
        if (key := category_key(level, feature.case_sensitive)) in seen:
            raise BadInput(
                f"The order of {quoted(feature.name)} lists {quoted(level)} twice.",
                field="ordered",
                column=feature.name,
            )
        seen.add(key)
