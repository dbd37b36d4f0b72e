"""What stands around a number's digits: a currency, a unit, or an accountant's minus."""

import re

import polars as pl

from cartserve.data.cells.missing import IN_NUMBER_COLUMNS
from cartserve.model.schema import FRACTION, Feature

_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ZAR|"
    "SGD|HKD|KRW|IDR|MYR|PHP|THB|AED|SAR|NGN|KES"
)
_SIGN = r"[A-Z]{0,2}[$¢£¥฿₠-₿]"
_LETTERS = rf"{_CODES}|[Kk]r\.?|Rs\.?|Rp\.?|RM|Fr\.|zł|Kč|Ft|lei|TL|руб\.?|грн|円|元|원"
_CURRENCY = re.compile(f"{_SIGN}|{_LETTERS}|R")
_PARTS = (
    # Letters that touch the digits from the left make a code, such as EUR17.
    rf"^(?<sign1>[(+-]?) ?(?<before>{_SIGN}|(?:{_LETTERS}|R) |Rs\.?|Rp|RM)? ?(?<sign2>[(+-]?)"
    r"(?<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][+-]?[0-9]+)?)(?<sign3>[)-]?)(?<gap> ?)"
    rf"(?<after>{_SIGN}|[%‰]|°[CF]?|\p{{L}}{{1,12}}[23.]?(?:/\p{{L}}{{1,4}}[23]?)?)?(?<sign4>[)-]?)$"
)
_SAME_UNIT = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "Kr": "kr"}
_MULTIPLIERS = frozenset("k K M MM B bn mn thousand million billion".split())
"""Beside 5k, a plain 500 has another scale."""
_MOST_LEVELS_OF_CODES = 10
_LARGEST_FRACTION = 5


def has_parts(texts: pl.Series) -> pl.Series:
    """Much quicker than to `split_units`."""
    return texts.str.contains(_PARTS)


def split_units(texts: pl.Series) -> pl.DataFrame:
    """The columns `number`, `unit` and `gap`. `number` is null where a cell has no such parts."""
    signs = pl.concat_str("sign1", "sign2", "sign3", "sign4")
    is_sound = signs.is_in(["", "+", "-", "()"])
    is_sound &= pl.col("before").is_null() | pl.col("after").is_null()
    number = pl.when(signs.is_in(["-", "()"])).then("-" + pl.col("digits")).otherwise("digits")
    unit = pl.coalesce("before", "after").str.strip_chars(" .").replace(_SAME_UNIT)
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    return parts.select(
        number=pl.when(is_sound).then(number), unit=pl.when(is_sound).then(unit), gap="gap"
    )


def is_unit_alone(texts: pl.Series, unit: str) -> pl.Series:
    """A program that joins a gap to its unit writes ` bhp`, or `null bhp`."""
    rest = texts.str.replace(unit, "", literal=True).str.strip_chars().str.to_lowercase()
    is_gap = rest.is_in(list(IN_NUMBER_COLUMNS))
    return (is_gap & texts.str.contains(unit, literal=True)).fill_null(False)


def learn_unit(parts: pl.DataFrame) -> str | None:
    """The column's one unit, unless its letters more likely belong to codes such as 4WD."""
    if (unit := _only_unit(parts)) is None:
        return None
    if unit == "%" or _is_currency(unit):
        return unit
    numbers = parts.filter(pl.col("number").is_not_null() & (pl.col("number") != "0"))
    if unit in _MULTIPLIERS or numbers["unit"].has_nulls():
        return None
    most_levels = 2 if (numbers["gap"] == " ").all() else _MOST_LEVELS_OF_CODES
    return unit if numbers["number"].n_unique() > most_levels else None


def accepted_unit(parts: pl.DataFrame, feature: Feature) -> str | None:
    """The unit that cells may have where a model reads them."""
    if feature.unit is not None:
        return "%" if feature.unit == FRACTION else feature.unit
    if (unit := _only_unit(parts)) is None:
        return None
    takes_percent = counts_in_percent(feature) or feature.is_of_format_1
    return unit if _is_currency(unit) or (unit == "%" and takes_percent) else None


def counts_in_percent(feature: Feature) -> bool:
    """Whether 12% is 12. To a model of small plain numbers, it could as well be 0.12."""
    if feature.unit is not None or feature.is_of_format_1:
        return feature.unit == "%"
    return max(abs(feature.low or 0), abs(feature.high or 0)) > _LARGEST_FRACTION


def _only_unit(parts: pl.DataFrame) -> str | None:
    units = parts["unit"].drop_nulls().unique()
    return str(units[0]) if len(units) == 1 else None


def _is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit) or _CURRENCY.fullmatch(unit + "."))
