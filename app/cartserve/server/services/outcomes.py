"""Take outcomes in, and find or forget a key, for every model that a name has stood for."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import IO, NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa

from cartserve.basics.labels import Label
from cartserve.data.keys import key_of
from cartserve.errors import NotFound, counted, listed, quoted
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.server.schemas.outcomes import KeptKey, KeptKeys, TakenOutcomes
from cartserve.server.services.context import Services
from cartserve.server.services.keeping import DAYS_TO_AWAIT_AN_ANSWER
from cartserve.server.services.views import found, ready, view_of
from cartserve.server.storage import aliases, models, outcomes
from cartserve.server.storage.models import ModelRow
from cartserve.server.tasks.outcomes import ReadOutcomes


class Reach(NamedTuple):
    """The models that outcomes go to. The first is the one that the name now stands for."""

    rows: list[ModelRow]
    awaiting: set[str]
    """The ids of those that may have given answers which are not yet stored."""
    classes: list[Label]
    warnings: list[ReportedWarning]


def _models_behind(connection: sa.Connection, name: str) -> list[ModelRow]:
    """The named model, and then the others that an alias of this name has pointed at."""
    current = ready(found(models.find(connection, name), name))
    earlier = {move["model_id"] for move in aliases.history(connection, name)} - {current.id}
    return [current, *models.with_ids(connection, earlier)]


def reach_of(services: Services, name: str) -> Reach:
    with services.database.read() as connection:
        rows, moves = _models_behind(connection, name), aliases.history(connection, name)
    views = {row.id: view_of(row) for row in rows}
    others = [key for key, view in views.items() if view.purpose != views[rows[0].id].purpose]
    reached = [row for row in rows if row.id not in others]
    lately = datetime.now(UTC) - timedelta(DAYS_TO_AWAIT_AN_ANSWER)
    awaiting = {rows[0].id} | {
        move["model_id"]
        for move, following in pairwise(moves)
        if datetime.fromisoformat(following["moved_at"]) > lately
    }
    warnings = []
    if others:
        message = (
            f"The alias once pointed at {listed(others)}, which predicts something else. Post its "
            "outcomes to its id."
        )
        warnings.append(ReportedWarning(code=WarningCode.OTHER_TARGET, message=message))
    classes = [label for row in reached for label in views[row.id].classes or []]
    return Reach(reached, awaiting, classes, warnings)


def store_outcomes(
    services: Services, reach: Reach, batches: IO[bytes], read: ReadOutcomes
) -> TakenOutcomes:
    """Each batch is a transaction. Whatever fails, sending the table again does no harm."""
    database, day = services.database, datetime.now(UTC).date()
    positions, standings = [row.position for row in reach.rows], []
    batches.seek(0)
    for batch in map(bytes.decode, batches):
        with database.read() as connection:
            standings.append(outcomes.standing_of(connection, positions, batch))
        for row in reach.rows:
            with database.write(len(batch)) as connection:
                if (model := models.lock(connection, row.id)) is not None:
                    outcomes.add_outcomes(connection, model, day, batch, row.id in reach.awaiting)
    n_unknown, warnings = sum(each.n_unknown for each in standings), read.warnings + reach.warnings
    if n_unknown:
        example = next(each.an_unknown_key for each in standings if each.an_unknown_key)
        message = (
            f"No answer is kept for {counted(n_unknown, 'key', 'keys')}, such as "
            f"{quoted(unquote(example))}. Such an outcome waits a day for its answer, and is then "
            "dropped."
        )
        warnings.append(ReportedWarning(code=WarningCode.UNKNOWN_KEYS, message=message))
    return TakenOutcomes(
        model_ids=[row.id for row in reach.rows],
        received=read.n_keys,
        matched=read.n_keys - n_unknown,
        corrected=sum(each.n_corrected for each in standings),
        unknown=n_unknown,
        warnings=warnings,
    )


def find_key(services: Services, name: str, key: str) -> KeptKeys:
    items = []
    with services.database.read() as connection:
        for row in _models_behind(connection, name):
            if kept := outcomes.find(connection, row.position, key_of(key) or ""):
                label, _, weight = (kept.outcome or "").partition(",")
                items.append(
                    KeptKey(
                        model_id=row.id,
                        day=kept.day,
                        answer=list(map(float, kept.answer.split(","))) if kept.answer else None,
                        outcome=unquote(label) or None,
                        weight=float(weight) if weight else None,
                    )
                )
    if not items:
        raise _no_such_key(key)
    return KeptKeys(items=items)


def forget_key(services: Services, name: str, key: str) -> None:
    def forget() -> bool:
        with services.database.write() as connection:
            model_ids = sorted(row.id for row in _models_behind(connection, name))
            # Locks in one order cannot deadlock.
            positions = [models.lock(connection, model_id) for model_id in model_ids]
            were_there = [
                outcomes.forget_key(connection, model, key_of(key) or "")
                for model in positions
                if model is not None
            ]
        return any(were_there)

    if not services.database.even_if_full(forget):
        raise _no_such_key(key)
    services.database.reclaim()  # SQLite's log would hold on to it.


def _no_such_key(key: str) -> NotFound:
    return NotFound(f"Nothing is kept under the key {quoted(key)}.")
