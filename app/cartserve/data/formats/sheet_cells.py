"""The cells of a sheet, which stay typed on their way through a grid of text."""

import polars as pl

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import EXACT_UP_TO, whole_if_can
from cartserve.data.table import Cells

SHEET_CELL = pl.Struct({"shown": pl.String, "held": pl.Float64})


def sheet_cells(texts: pl.DataFrame, numbers: Floats) -> pl.DataFrame:
    """A sheet's column can mix numbers with text, so each cell keeps its number beside its text."""
    pairs = (
        pl.DataFrame([shown.alias("shown"), pl.Series("held", held, nan_to_null=True)])
        for shown, held in zip(texts, numbers.T, strict=False)
    )
    return pl.DataFrame(
        [pair.to_struct(name) for pair, name in zip(pairs, texts.columns, strict=False)]
    )


def as_shown(cells: pl.Series) -> pl.Series:
    return cells.struct["shown"].alias(cells.name) if cells.dtype == SHEET_CELL else cells


def typed_cells(texts: pl.Series, numbers: pl.Series) -> Cells:
    if not numbers.count():
        return texts
    if (numbers.is_null() & (texts.str.strip_chars() != "")).any():
        pairs = zip(texts, numbers, strict=True)
        return [text if number is None else whole_if_can(number) for text, number in pairs]
    is_whole = ((numbers == numbers.round()) & (numbers.abs() < EXACT_UP_TO)).all()
    return numbers.cast(pl.Int64) if is_whole else numbers
