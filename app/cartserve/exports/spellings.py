"""The spellings that an export must match, since it cannot normalise text as the server does."""

import re
import unicodedata
from collections import defaultdict

from cartserve.basics.labels import category_key, label_text
from cartserve.model.schema import Feature, Schema

_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)")


def spellings_by_code(feature: Feature) -> dict[int, set[str]]:
    """Those met in training, and the usual other ways to write each."""
    found: dict[int, set[str]] = defaultdict(set)
    for text, code in [*feature.code_by_spelling.items(), *feature.code_by_key.items()]:
        cases = {text} if feature.case_sensitive else _cases(text)
        forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
        forms |= cases | ({f"{text}.0"} if _WHOLE.fullmatch(text) else set())
        found[code] |= {
            form
            for form in forms
            if feature.code_by_key.get(category_key(form, feature.case_sensitive)) == code
        }
    return found


def codes_up_to(feature: Feature, threshold: float) -> list[int]:
    """The levels of an ordered category that a split sends left."""
    return [code for code in range(len(feature.categories)) if code <= threshold]


def missing_spellings(schema: Schema, feature: Feature) -> set[str]:
    markers = schema.markers_of(feature)
    return {"", *(case for cell in markers for case in _cases(label_text(cell)))}


def _cases(text: str) -> set[str]:
    return {text, text.lower(), text.upper(), text.title(), text.capitalize()}
