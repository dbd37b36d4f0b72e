"""All that the SQL engines write differently. One writer serves them all through this table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from cartserve.errors import BadInput, quoted

Dialect = Literal["sqlite", "postgresql", "duckdb", "spark", "bigquery", "snowflake"]

_OTHER_SPACES = "\t\n\r\xa0\u202f\u3000"
"""Tabs, line ends, and no-break and wide spaces."""
_RUN_OF_SPACES = r"(\s|[" + _OTHER_SPACES[3:] + "])+"
_NUMBER = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'"
_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_BARRED_IN_BIGQUERY = re.compile(r'[!"$()*,./;?@\[\\\]^`{}~]')
_LONGEST_POSTGRES_NAME = 63


def _doubling(quote: str) -> Callable[[str], str]:
    return lambda text: quote + text.replace(quote, quote * 2) + quote


def _escaping(quote: str, more: dict[str, str] | None = None) -> Callable[[str], str]:
    usual = {"\\": "\\\\", quote: f"\\{quote}", "\n": "\\n", "\r": "\\r"}
    escapes = str.maketrans(usual | (more or {}))
    return lambda text: quote + text.translate(escapes) + quote


_IN_QUOTES, _IN_DOUBLE_QUOTES = _doubling("'"), _doubling('"')


def _postgres_text(text: str) -> str:
    """With an E, it means the same whatever `standard_conforming_strings` is."""
    literal = _IN_QUOTES(text)
    return "E" + literal.replace("\\", "\\\\") if "\\" in text else literal


def _spark_name(name: str) -> str:
    if "${" in name:
        raise BadInput(f"Spark would take {quoted(name)} for a variable. Rename it.", column=name)
    return _doubling("`")(name)


def _snowflake_name(name: str) -> str:
    """It keeps in capitals a name that was created without quotes, as most are."""
    return _IN_DOUBLE_QUOTES(name.upper() if _PLAIN_NAME.fullmatch(name) else name)


def _snowflake_output(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else _snowflake_name(name)


def _with_exponent(value: float) -> str:
    """Without one, a literal is a decimal in some engines."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _as_quotient(value: float) -> str:
    """SQLite can read a decimal one bit off. Division of exact integers is always right."""
    for top, bottom in (Decimal(repr(value)).as_integer_ratio(), value.as_integer_ratio()):
        if max(abs(top), bottom) <= 2**53:
            return f"{top}.0" if bottom == 1 else f"({top}.0 / {bottom})"
    shift = max(0, abs(top).bit_length() - 53)
    sign, bits = ("*", shift) if bottom == 1 else ("/", bottom.bit_length() - 1)
    powers = [min(62, bits - done) for done in range(0, bits, 62)]
    return f"({top >> shift} * 1.0" + "".join(f" {sign} {1 << p}" for p in powers) + ")"


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """A field that is text is a template, which `str.format` fills with expressions."""

    dialect: Dialect
    text: Callable[[str], str] = _IN_QUOTES
    double: Callable[[float], str] = "CAST('{!r}' AS FLOAT8)".format
    name: Callable[[str], str] = _IN_DOUBLE_QUOTES
    """Of a table or a column that is there already."""
    output_name: Callable[[str], str] | None = None
    """Of a column that the query adds, if that is written in another way."""
    name_key: Callable[[str], str] = str.lower
    """The same for names that the engine cannot tell apart."""

    to_text: str = "CAST({} AS TEXT)"
    to_double: str = "CAST({} AS FLOAT8)"
    is_text: str
    is_exact: str | None = None
    """Whether a column's type becomes a double as it is. A float of 32 bits goes through its text,
    in which 0.1 stays 0.1. It is None for an engine without such floats."""
    without_nan: str = "nullif({}, 'NaN')"
    is_number: str | None = None
    """Whether a text is a number, for an engine whose cast would take others too."""
    is_boolean: str | None = None
    """Whether a cell is true or false, for an engine that holds them as 1 and 0."""
    fail: str
    """It ends the query with a message, in the place of a double."""

    time_to_text: str = "CAST({} AS TEXT)"
    """In ISO form, with its offset if it has one."""
    days: str = "(CAST({} AS DATE) - DATE '1970-01-01')"
    """From 1970 to a date in ISO form. It fails or is NULL if there is no such day."""
    without_leading: str = "ltrim({}, '{}')"
    without_trailing: str = "rtrim({}, '{}')"
    matches: str | None = None
    """Whether a text matches a regular expression. It is None for an engine without them."""
    replace_all: str = "regexp_replace({}, {}, ' ')"
    knows_categories: bool = False
    """Whether its regular expressions have Unicode's categories, such as that of letters."""

    extremes: tuple[str, str] = ("least", "greatest")
    item: str | None = None
    """The double at a `place` from 0, among some `numbers` or, as plain digits, `digits`."""
    terms_per_sum: int = 300
    kept_apart: str | None = None
    """A number as it is, for an engine that needs a column for each tree. Spark compiles a column
    to one Java method, and merges into it any earlier column that is named only once."""
    fence: str = ""
    """Without one, an engine would copy a stage's work into each place that names its value."""
    all_but: str | None = None
    """All columns but some, for an engine in which each stage hands the table's columns on."""
    longest_query: int | None = None

    def identifier(self, name: str) -> str:
        if not name:
            raise BadInput("SQL cannot hold an empty name.", field="table")
        return self.name(name)

    def has_form(self, text: str, *forms: str) -> str:
        """Test a text against fixed forms, in which # is any digit and [ab] is a or b."""
        patterns = [form.replace("#", "[0-9]") for form in forms]
        if self.matches is None:
            return "(" + " OR ".join(f"{text} GLOB '{each}'" for each in patterns) + ")"
        return self.matches.format(text, f"'^({'|'.join(patterns)})$'")

    def with_plain_spaces(self, text: str) -> str:
        """Make each run of spaces a single one, and drop those at the ends."""
        if self.matches is not None:
            return f"trim({self.replace_all.format(text, self.text(_RUN_OF_SPACES))})"
        plain = text
        for space in _OTHER_SPACES:
            plain = f"replace({plain}, char({ord(space)}), ' ')"
        # Each space becomes a pair of marks. Where two pairs meet, their inner marks go.
        plain = f"replace(replace(trim({plain}), ' ', char(1, 2)), char(2, 1), '')"
        plain = f"replace({plain}, char(1, 2), ' ')"
        is_usual = f"{text} NOT GLOB '*[^ -~]*' AND instr({text}, '  ') = 0"
        return f"CASE WHEN {is_usual} THEN trim({text}) ELSE {plain} END"


_SYNTAXES = [
    Syntax(
        dialect="sqlite",
        double=_as_quotient,
        to_double="CAST({} AS REAL)",
        is_text="typeof({}) = 'text'",
        is_exact="typeof({}) IN ('real', 'integer')",
        without_nan="{}",
        # A text is equal to a number only if all of it is that number.
        is_number="CAST({0} AS REAL) = {0}",
        is_boolean="typeof({0}) = 'integer' AND {0} IN (0, 1)",
        fail="json_extract('0', {})",
        days="CASE WHEN date({0}, '+0 days') = {0} THEN julianday({0}) - 2440587.5 END",
        extremes=("min", "max"),
        fence=" LIMIT 1 OFFSET 0",
    ),
    Syntax(
        dialect="postgresql",
        text=_postgres_text,
        name_key=lambda name: name.encode()[:_LONGEST_POSTGRES_NAME].decode(errors="ignore"),
        is_text="pg_typeof({}) IN ('text', 'varchar', 'bpchar')",
        is_exact="pg_typeof({}) IN ('float8', 'numeric', 'int2', 'int4', 'int8')",
        is_number="{} ~ " + _NUMBER,
        fail="CAST({} AS FLOAT8)",
        # A cast would follow the session's DateStyle.
        time_to_text="(to_json({}) #>> '{{}}')",
        matches="{} ~ {}",
        replace_all="regexp_replace({}, {}, ' ', 'g')",
        item="(CAST('{{{digits}}}' AS FLOAT8[]))[{place} + 1]",
        fence=" OFFSET 0",
    ),
    Syntax(
        dialect="duckdb",
        is_text="typeof({}) = 'VARCHAR'",
        is_exact="typeof({}) IN ('DOUBLE', 'INTEGER', 'BIGINT')",
        is_number="{} ~ " + _NUMBER,
        fail="error({})",
        matches="regexp_matches({}, {})",
        knows_categories=True,
        replace_all="regexp_replace({}, {}, ' ', 'g')",
        item="(CAST('[{digits}]' AS FLOAT8[]))[{place} + 1]",
    ),
    Syntax(
        dialect="spark",
        # It would put a variable, or a secret of its environment, in the place of ${...}.
        text=_escaping("'", {"$": "\\u0024"}),
        double=_with_exponent,
        name=_spark_name,
        to_text="CAST({} AS STRING)",
        to_double="CAST({} AS DOUBLE)",
        is_text="typeof({}) = 'string'",
        is_exact="typeof({}) IN ('double', 'int', 'bigint')",
        without_nan="nanvl({}, NULL)",
        is_number="{} RLIKE " + _NUMBER,
        fail="raise_error({})",
        # A TIMESTAMP is an instant, but its text would have no offset.
        time_to_text="CASE WHEN typeof({0}) = 'timestamp' THEN date_format(CAST({0} AS TIMESTAMP), "
        "'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX') ELSE CAST({0} AS STRING) END",
        days="unix_date(try_cast({} AS DATE))",
        without_leading="trim(LEADING '{1}' FROM {0})",
        without_trailing="trim(TRAILING '{1}' FROM {0})",
        matches="{} RLIKE {}",
        knows_categories=True,
        item="array({numbers})[{place}]",
        terms_per_sum=16,
        kept_apart="nanvl({0}, {0})",
        all_but="* EXCEPT ({})",
    ),
    Syntax(
        dialect="bigquery",
        text=_escaping("'"),
        double=_with_exponent,
        name=_escaping("`"),
        output_name=lambda name: _escaping("`")(_BARRED_IN_BIGQUERY.sub("_", name)),
        name_key=lambda name: _BARRED_IN_BIGQUERY.sub("_", name).lower(),
        to_text="CAST({} AS STRING)",
        to_double="CAST({} AS FLOAT64)",
        is_text="TYPEOF({}) = 'STRING'",
        fail="ERROR({})",
        time_to_text="CAST({} AS STRING)",
        days="UNIX_DATE(CAST({} AS DATE))",
        matches="REGEXP_CONTAINS({}, {})",
        knows_categories=True,
        item="[{numbers}][OFFSET({place})]",
        all_but="* EXCEPT ({})",
        longest_query=1_024_000,
    ),
    Syntax(
        dialect="snowflake",
        text=_escaping("'"),
        double="'{!r}'::DOUBLE".format,
        name=_snowflake_name,
        output_name=_snowflake_output,
        name_key=_snowflake_name,
        to_double="CAST({} AS DOUBLE)",
        is_text="TYPEOF(TO_VARIANT({})) = 'VARCHAR'",
        fail="CAST({} AS DOUBLE)",
        # Under an output format with a zone, a time without one would seem to be in UTC.
        time_to_text="CASE WHEN TYPEOF(TO_VARIANT({0})) = 'TIMESTAMP_NTZ' "
        "THEN rtrim(CAST({0} AS TEXT), ' Z') ELSE CAST({0} AS TEXT) END",
        days="DATEDIFF(day, TO_DATE('1970-01-01', 'YYYY-MM-DD'), TO_DATE({}, 'YYYY-MM-DD'))",
        matches="REGEXP_LIKE({}, {})",
        all_but="* EXCLUDE ({})",
    ),
]
SYNTAX_OF = {syntax.dialect: syntax for syntax in _SYNTAXES}
