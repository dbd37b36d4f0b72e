"""Run an exported query in each SQL engine, on a table with typed columns.

BigQuery and Snowflake cannot be run here. sqlglot parses their queries, and DuckDB runs its
translation.
"""

import os
import sqlite3
import sys
from contextlib import closing, contextmanager

import duckdb
import psycopg
import pytest
import sqlglot
from psycopg.types.string import TextLoader

TRANSLATED = ["bigquery", "snowflake"]
DIALECTS = [
    *("sqlite", "duckdb", "postgresql"),
    *(pytest.param(each, marks=pytest.mark.slow) for each in ("spark", *TRANSLATED)),
]
_SPARK_TYPES = {
    "TEXT": "STRING",
    "TIME": "STRING",
    "FLOAT8": "DOUBLE",
    "TIMESTAMP": "TIMESTAMP_NTZ",
    "TIMESTAMPTZ": "TIMESTAMP",
}
ZONE = "Asia/Kolkata"
"""Of each session. It must make no difference."""


@contextmanager
def local_spark(folder, cores=1):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder),
    }
    with (
        SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate() as session
    ):
        session.sparkContext.setLogLevel("OFF")
        yield session


def run_query(request, dialect, sql, types, rows, table="data", settings=()):
    """Give the columns that the query adds, for each row in order. `types` are PostgreSQL's."""
    types, rows = {"place": "INTEGER"} | types, [[place, *row] for place, row in enumerate(rows)]
    if dialect == "spark":
        found = _in_spark(request.getfixturevalue("spark"), sql, types, rows, table, settings)
    else:
        if dialect in TRANSLATED:
            (sql,) = sqlglot.transpile(sql, dialect, "duckdb", unsupported_level="RAISE")
        with closing(_connect(request, dialect)) as connection:
            cursor, mark = connection.cursor(), "%s" if dialect == "postgresql" else "?"
            for setting in [*([] if dialect == "sqlite" else [f"TimeZone = '{ZONE}'"]), *settings]:
                cursor.execute(f"SET {setting}")
            columns = ", ".join(f"{_quoted(name)} {kind}" for name, kind in types.items())
            cursor.execute(f"CREATE TABLE {_quoted(table)} ({columns})")
            marks = ", ".join([mark] * len(types))
            cursor.executemany(f"INSERT INTO {_quoted(table)} VALUES ({marks})", rows)
            if dialect == "postgresql":  # Its driver can read a time in one DateStyle only.
                cursor.adapters.register_loader("timestamptz", TextLoader)
            found = cursor.execute(sql).fetchall()
    return [list(row[len(types) :]) for row in sorted(found, key=lambda row: row[0])]


def _connect(request, dialect):
    if dialect == "postgresql":
        return psycopg.connect(request.getfixturevalue("postgres").new_database())
    return (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")


def _quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


def _in_spark(spark, sql, types, rows, table, settings):
    texts = [[None if cell is None else str(cell) for cell in row] for row in rows]
    frame = spark.createDataFrame(texts, ", ".join(f"c{n} STRING" for n in range(len(types))))
    casts = (
        f"CAST(c{n} AS {_SPARK_TYPES.get(kind, kind)}) AS {_quoted(name, '`')}"
        for n, (name, kind) in enumerate(types.items())
    )
    frame.selectExpr(*casts).createOrReplaceTempView(_quoted(table, "`"))
    for setting in settings:
        spark.sql(f"SET {setting}")
    try:
        return spark.sql(sql).collect()
    finally:
        for setting in settings:
            spark.sql(f"RESET {setting.partition('=')[0]}")
