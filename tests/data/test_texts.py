"""Which columns are text, and what their words are."""

import unicodedata
import uuid

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeClassifier
from cartserve.basics.words import words_of
from cartserve.errors import BadInput
from tests.support.reviews import FILLERS, reviews, salaries, sentences

pytestmark = [
    pytest.mark.quick,
    pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning"),
]
ROWS = range(200)
NAMES = [f"{FILLERS[row % 23]} {FILLERS[row]}".title() for row in ROWS]
SENTENCES = sentences(np.random.default_rng(0), len(ROWS))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("REFUND!! Now...now", "refund now"),
        ("Cafe, Italian,Pizza|wi-fi", "cafe italian pizza wi fi"),
        ("Straße STRASSE ΟΔΟΣ οδος", "strasse οδοσ"),
        ("İyi iyi KIRMIZI kırmızı", "iyi kirmizi"),
        (unicodedata.normalize("NFD", "Déçu 환불"), "déçu 환불"),
        ("Don't DON’T 'quoted' cats' a''b 好'c", "don't 't quoted 'quoted cats a b 'b 好 c 'c"),
        ("❤️love👍it", "love it"),
        ("बहुत अच्छा।", "बहुत अच्छा"),
        ("要退款。iPhone好", "要 退 款 要退 退款 iphone 好"),
        (" \t?!", ""),
    ],
)
def test_the_words_of_a_text(text, words):
    assert words_of(text) == set(words.split())


def test_a_word_is_its_own_only_spelling():
    """Or an export with that word could not be imported."""
    for code in [*range(0x3400), *range(0xA000, 0xAC40), *range(0xF900, 0x1F000)]:
        for word in words_of(f"a{chr(code)} {chr(code)}"):
            assert word in words_of(word), hex(code)


def type_of(name, cells):
    X = pd.DataFrame({name: cells, "size": np.arange(len(cells)) % 7})
    features = TreeClassifier().fit(X, X["size"] > 3).model_.schema.features
    return {feature.name: feature.type for feature in features}.get(name)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", SENTENCES, "text"),
        ("a", NAMES, "text"),
        (
            "a",
            [text if row % 4 == 0 else "No comment" for row, text in enumerate(SENTENCES)],
            "text",
        ),
        ("a", [text if row < 12 else None for row, text in enumerate(SENTENCES)], "text"),
        ("a", sentences(np.random.default_rng(0), 20, length=30) * 10, "text"),
        ("a", [f"这个产品{chr(0x4E00 + row)}很好" for row in ROWS], "text"),
        ("a", salaries(len(ROWS))[0]["title"], "category"),
        ("a", ["I fully agree with it", "I do not agree at all"] * 100, "category"),
        ("customer_name", NAMES, None),
        ("a", [name.replace(" ", ".") + "@example.com" for name in NAMES], None),
        ("a", [f"https://example.com/shop/{name.replace(' ', '-')}" for name in NAMES], None),
        ("a", [str(uuid.UUID(int=row**15)) for row in ROWS], None),
        ("a", [f"INV {2000 + row} AB-{row}" for row in ROWS], None),
        ("a", [f"GB29 NWBK 6016 {1000 + row} 9268 19" for row in ROWS], None),
    ],
)
def test_which_columns_are_text(name, cells, kind):
    assert type_of(name, cells) == kind


def test_a_column_of_few_sentences_can_be_declared_text():
    X = pd.DataFrame({"note": ["wants a refund", "says thanks", "refund is late"] * 20})
    tree = TreeClassifier(column_types={"note": "text"}).fit(X, X["note"] == "says thanks")
    assert tree.predict(pd.DataFrame({"note": ["Thanks, he says", "Refund!"]})).tolist() == [1, 0]


@pytest.mark.parametrize(
    "keywords",
    [{"monotonic": {"review": 1}, "positive_class": "happy"}, {"time": "review"}],
)
def test_a_text_has_no_order(keywords):
    with pytest.raises(BadInput, match="text"):
        TreeClassifier(**keywords).fit(*reviews(100))
