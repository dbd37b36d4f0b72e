"""The answers that are kept under keys, their outcomes, and each model's last live score.

A batch goes in as one JSON object, and many rows come out as one text. So the database does the
work on each row, while Python is free to answer predictions.

Here a model goes by its position. Whoever changes its rows must hold its `models.lock`.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from cartserve.server.storage.schema import aliases, live_scores, models, outcomes

_ADD_ANSWERS = """
    INSERT INTO cartserve_outcomes AS kept (model, key, day, answer)
    SELECT :model, sent.key, :day, sent.value FROM {batch} AS sent WHERE true
    ON CONFLICT (model, key) DO """
_NEW_KEYS = _ADD_ANSWERS + "NOTHING"
_AWAITED = (
    _ADD_ANSWERS + "UPDATE SET answer = excluded.answer, day = :day WHERE kept.answer IS NULL"
)
_ANSWERED_AGAIN = f"""{_ADD_ANSWERS} UPDATE SET answered_again = 1
    WHERE kept.answer <> excluded.answer AND kept.answered_again = 0"""
# A subquery for each key always takes the index, where a join would rest on stale statistics.
_ADD_OUTCOMES = """
    INSERT INTO cartserve_outcomes AS kept (model, key, day, outcome)
    SELECT :model, sent.key, :day, sent.value FROM {batch} AS sent
    WHERE :awaits OR (SELECT 1 FROM cartserve_outcomes WHERE model = :model AND key = sent.key) = 1
    ON CONFLICT (model, key) DO
    UPDATE SET outcome = excluded.outcome WHERE coalesce(kept.outcome, '') <> excluded.outcome"""
_STANDING = """
    SELECT (
        SELECT max(CASE WHEN outcome <> sent.value THEN 2 ELSE 1 END) FROM cartserve_outcomes
        WHERE model IN :models AND key = sent.key AND answer IS NOT NULL
    ), count(*), min(sent.key) FROM {batch} AS sent GROUP BY 1"""
_UNKNOWN, _CORRECTED = None, 2
MATCHED_COLUMNS = ("day", "outcome", "answer")


class Tally(NamedTuple):
    """What is known of a model's keys without reading them."""

    served: dict[str, int]
    """By month."""
    revision: int
    """It rises whenever the matched rows may have changed."""
    scored_as_of: str | None
    figures: str | None
    """A few of the last live score's, as JSON."""


class Standing(NamedTuple):
    """Of a batch of outcomes that is yet to be added."""

    n_unknown: int
    n_corrected: int
    an_unknown_key: str | None


class Page(NamedTuple):
    """Some of the matched rows."""

    lines: dict[str, str]
    """For each of `MATCHED_COLUMNS`, a text with a line for each row."""
    n_answered_again: int


def _on_batch(connection: sa.Connection, statement: str) -> sa.TextClause:
    is_sqlite = connection.dialect.name == "sqlite"
    rows = "json_each(:batch)" if is_sqlite else "json_each_text(CAST(:batch AS json))"
    return sa.text(statement.format(batch=rows))


def position_of(connection: sa.Connection, model_id: str) -> int | None:
    position: int | None = connection.scalar(sa.select(models.c.position).filter_by(id=model_id))
    return position


def add_answers(connection: sa.Connection, model: int, day: date, batch: str) -> None:
    """A key's first answer stays, so a batch can be added again without harm."""
    values = {"model": model, "day": day.isoformat(), "batch": batch}

    def run(statement: str) -> int:
        return connection.execute(_on_batch(connection, statement), values).rowcount

    n_new, n_awaited, n_again = run(_NEW_KEYS), 0, 0
    if n_new < batch.count('":"'):
        n_awaited, n_again = run(_AWAITED), run(_ANSWERED_AGAIN)
    _note(connection, model, {f"{day:%Y-%m}": n_new + n_awaited}, bool(n_awaited or n_again))


def standing_of(connection: sa.Connection, reached: Sequence[int], batch: str) -> Standing:
    query = _on_batch(connection, _STANDING).bindparams(sa.bindparam("models", expanding=True))
    rows = connection.execute(query, {"models": list(reached), "batch": batch})
    found = {state: (count, key) for state, count, key in rows}
    n_unknown, key = found.get(_UNKNOWN, (0, None))
    return Standing(n_unknown, found.get(_CORRECTED, (0, None))[0], key)


def add_outcomes(
    connection: sa.Connection, model: int, day: date, batch: str, awaits_answers: bool
) -> None:
    """A key's last outcome stays. With `awaits_answers`, so does that of an unknown key."""
    values = {"model": model, "day": day.isoformat(), "batch": batch, "awaits": awaits_answers}
    if connection.execute(_on_batch(connection, _ADD_OUTCOMES), values).rowcount:
        _note(connection, model, {}, changes_matched=True)


def matched_pages(connection: sa.Connection, model: int, rows_per_page: int) -> Iterator[Page]:
    """Give the answers that have an outcome."""
    kept, first = outcomes.c, ""
    texts = [sa.func.aggregate_strings(kept[name], "\n") for name in MATCHED_COLUMNS]
    query = sa.select(sa.func.sum(kept.answered_again), *texts)
    query = query.where(kept.outcome.is_not(None), kept.answer.is_not(None))
    while True:
        rest = (kept.model == model) & (kept.key >= first)
        keys = sa.select(kept.key).where(rest).order_by(kept.key)
        following = connection.scalar(keys.offset(rows_per_page).limit(1))
        own = rest if following is None else rest & (kept.key < following)
        n_answered_again, *lines = connection.execute(query.where(own)).one()
        if n_answered_again is not None:
            yield Page(dict(zip(MATCHED_COLUMNS, lines, strict=True)), n_answered_again)
        if following is None:
            return
        first = following


def find(connection: sa.Connection, model: int, key: str) -> sa.Row[Any] | None:
    return connection.execute(outcomes.select().filter_by(model=model, key=key)).first()


def forget_key(connection: sa.Connection, model: int, key: str) -> bool:
    """Tell whether there was such a key."""
    return _forget(connection, model, outcomes.c.key == key)


def _expired(answered_before: date, awaited_before: date) -> sa.ColumnElement[bool]:
    kept = outcomes.c
    is_in_vain = kept.answer.is_(None) & (kept.day < awaited_before.isoformat())
    return (kept.day < answered_before.isoformat()) | is_in_vain


def models_with_expired(
    connection: sa.Connection, answered_before: date, awaited_before: date
) -> list[str]:
    has_expired = sa.exists().where(
        outcomes.c.model == models.c.position, _expired(answered_before, awaited_before)
    )
    return list(connection.scalars(sa.select(models.c.id).where(has_expired)))


def forget_expired(
    connection: sa.Connection, model: int, answered_before: date, awaited_before: date
) -> None:
    _forget(connection, model, _expired(answered_before, awaited_before))


def _forget(connection: sa.Connection, model: int, condition: sa.ColumnElement[bool]) -> bool:
    kept, gone = outcomes.c, Counter[str]()
    condition &= kept.model == model
    by_day = sa.select(kept.day, sa.func.count(kept.answer)).where(condition).group_by(kept.day)
    for day, n_answers in connection.execute(by_day):
        gone[day[:7]] -= n_answers
    if gone:
        connection.execute(outcomes.delete().where(condition))
        _note(connection, model, gone, changes_matched=True)
    return bool(gone)


def _note(
    connection: sa.Connection, model: int, more_served: dict[str, int], changes_matched: bool
) -> None:
    if (tally := tally_of(connection, model)) is None:
        tally = Tally({}, 0, None, None)
        connection.execute(live_scores.insert().values(model=model, served="{}", revision=0))
    served = Counter(tally.served) + Counter(more_served)  # A month with none left drops out.
    values = {"served": json.dumps(served), "revision": tally.revision + changes_matched}
    connection.execute(live_scores.update().filter_by(model=model).values(values))


_TALLY = [live_scores.c[name] for name in Tally._fields]


def _as_tally(row: Sequence[Any]) -> Tally:
    return Tally(json.loads(row[0]), *row[1:])


def tally_of(connection: sa.Connection, model: int) -> Tally | None:
    row = connection.execute(sa.select(*_TALLY).filter_by(model=model)).first()
    return None if row is None else _as_tally(row)


def tallies_of_aliased_models(connection: sa.Connection) -> list[tuple[str, str, Tally]]:
    """Each alias whose model has keys, with that model's id."""
    query = (
        sa.select(aliases.c.name, models.c.id, *_TALLY)
        .join_from(aliases, models, aliases.c.model_id == models.c.id)
        .join(live_scores, live_scores.c.model == models.c.position)
    )
    return [(row[0], row[1], _as_tally(row[2:])) for row in connection.execute(query)]


def scores_of(connection: sa.Connection, model: int, as_of: str) -> str | None:
    """The last live score, if it is still as of this state of the keys."""
    query = sa.select(live_scores.c.scores).filter_by(model=model, scored_as_of=as_of)
    scores: str | None = connection.scalar(query)
    return scores


def put_scores(
    connection: sa.Connection, model: int, as_of: str, scores: str, figures: str
) -> None:
    values = {"scored_as_of": as_of, "scores": scores, "figures": figures}
    connection.execute(live_scores.update().filter_by(model=model).values(values))
