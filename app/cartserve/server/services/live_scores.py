"""A model's score on the answers whose outcomes are known.

It is worked out in a task process, and stored until the matched rows change.
"""

import asyncio
import json
from contextlib import ExitStack, closing, suppress
from functools import partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple
from weakref import WeakValueDictionary

import orjson

from cartserve import __version__
from cartserve.errors import CartserveError, StorageUnavailable
from cartserve.server.logs import log_event
from cartserve.server.services.context import Services
from cartserve.server.storage import models, outcomes
from cartserve.server.storage.blobs import IN_MEMORY_BYTES
from cartserve.server.storage.outcomes import Tally
from cartserve.server.tasks.bodies import Body, bytes_of, size_of
from cartserve.server.tasks.kept_answers import width_of_answer
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.outcomes import score_outcomes
from cartserve.server.tasks.work import Work
from cartserve.server.temporary_files import restore_temporary_folder

_NUMBERS_OF_A_PAGE = 500_000
_SECONDS_FOR_UPDATES = 2
_SHARE_WORTH_SCORING = 0.1
_NONE_MATCHED: dict[str, Any] = {"matched": 0, "score": None, "worse": False, "changes": []}
_NO_SCORES = {"overall": _NONE_MATCHED, "periods": {}, "warnings": []}


class Figures(NamedTuple):
    """The little of a live score that the metrics have."""

    matched: int = 0
    score: float | None = None
    worse: bool = False
    latest_worse: bool = False
    """In the latest month that has outcomes."""


class LiveScores:
    """Its public methods are for the event loop."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._updates: dict[str, asyncio.Task[None]] = {}

    async def report(self, loaded: LoadedModel) -> dict[str, Any]:
        """Give a `LiveScore`."""
        await self._services.keeper.write()
        served, scores = await self._current(loaded)
        stored = loaded.model.report.score.model_dump(mode="json", exclude_none=True)
        periods = [
            {"period": month} | _with_served(scores["periods"].get(month, _NONE_MATCHED), count)
            for month, count in sorted(served.items())
        ]
        return {
            "model_id": loaded.id,
            **_with_served(scores["overall"], sum(served.values())),
            "stored": stored | {"model_id": loaded.id},
            "periods": periods,
            "warnings": scores["warnings"],
        }

    async def follow(self, loaded: LoadedModel, n_outcomes: int) -> None:
        """Score at once after many new outcomes. After a few, the next reader has that done."""
        with suppress(CartserveError):
            tally, _ = await asyncio.to_thread(self._stored, loaded.id)
            if tally and n_outcomes >= _SHARE_WORTH_SCORING * _figures_in(tally).matched:
                await self._current(loaded)

    async def by_alias(self) -> dict[str, tuple[int, Figures]]:
        """Give the keys served and the figures of each aliased model that has keys.

        A score that takes long to work out is left as it was, until it is done.
        """
        tallies = await asyncio.to_thread(self._aliased)
        stale = {model_id for _, model_id, each in tallies if each.scored_as_of != _as_of(each)}
        if stale:
            for model_id in stale - self._updates.keys():
                self._updates[model_id] = asyncio.create_task(self._update(model_id))
            await asyncio.wait(list(self._updates.values()), timeout=_SECONDS_FOR_UPDATES)
            tallies = await asyncio.to_thread(self._aliased)
        return {name: (sum(each.served.values()), _figures_in(each)) for name, _, each in tallies}

    async def _update(self, model_id: str) -> None:
        try:
            await self._current(await asyncio.to_thread(self._services.cache.get, model_id))
        except Exception as error:  # Nobody waits for it, and the next scrape tries again.
            log_event("live_score_failed", "warning", model_id=model_id, error=type(error).__name__)
        finally:
            del self._updates[model_id]

    async def _current(self, loaded: LoadedModel) -> tuple[dict[str, int], dict[str, Any]]:
        """Give the keys served by month, and what `score_outcomes` makes of the matched ones."""
        async with self._turns.setdefault(loaded.id, asyncio.Lock()):
            tally, text = await asyncio.to_thread(self._stored, loaded.id)
            if tally is None:
                return {}, _NO_SCORES
            if text is not None:
                return tally.served, orjson.loads(text)
            # Rows that change from here on raise the revision, so this score cannot outlive them.
            scores = await self._score(loaded)
            with suppress(StorageUnavailable):
                await asyncio.to_thread(self._keep, loaded.id, _as_of(tally), scores)
            return tally.served, scores

    async def _score(self, loaded: LoadedModel) -> dict[str, Any]:
        restore_temporary_folder()
        with ExitStack() as stack:
            files: dict[str, IO[bytes]] = {
                name: stack.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))
                for name in outcomes.MATCHED_COLUMNS
            }
            n_again = await asyncio.to_thread(self._copy_matched, loaded, files)
            if not size_of(files["day"]):
                return _NO_SCORES
            task = partial(score_outcomes, n_answered_again=n_again)
            result = await self._services.pool.run(
                task, Work([loaded], Body(files=files), self._services.settings, BytesIO())
            )
        with closing(result.output):
            return dict(orjson.loads(bytes_of(result.output)))

    def _stored(self, model_id: str) -> tuple[Tally | None, str | None]:
        with self._services.database.read() as connection:
            model = outcomes.position_of(connection, model_id)
            if model is None or (tally := outcomes.tally_of(connection, model)) is None:
                return None, None
            return tally, outcomes.scores_of(connection, model, _as_of(tally))

    def _aliased(self) -> list[tuple[str, str, Tally]]:
        with self._services.database.read() as connection:
            return outcomes.tallies_of_aliased_models(connection)

    def _copy_matched(self, loaded: LoadedModel, files: dict[str, IO[bytes]]) -> int:
        """Give the number of them that were answered again."""
        rows_per_page, n_again = _NUMBERS_OF_A_PAGE // width_of_answer(loaded.model), 0
        with self._services.database.read() as connection:
            if (model := outcomes.position_of(connection, loaded.id)) is not None:
                for page in outcomes.matched_pages(connection, model, rows_per_page):
                    n_again += page.n_answered_again
                    for name, lines in page.lines.items():
                        files[name].writelines([lines.encode(), b"\n"])
        return n_again

    def _keep(self, model_id: str, as_of: str, scores: dict[str, Any]) -> None:
        overall, periods = scores["overall"], scores["periods"]
        figures = Figures(
            matched=overall["matched"],
            score=overall["score"] and overall["score"]["score"],
            worse=overall["worse"],
            latest_worse=bool(periods) and periods[max(periods)]["worse"],
        )
        with self._services.database.write() as connection:
            if (model := models.lock(connection, model_id)) is not None:
                texts = json.dumps(scores), json.dumps(figures._asdict())
                outcomes.put_scores(connection, model, as_of, *texts)


def _as_of(tally: Tally) -> str:
    """Another version may score in another way."""
    return f"{__version__} {tally.revision}"


def _figures_in(tally: Tally) -> Figures:
    return Figures(**json.loads(tally.figures or "{}"))


def _with_served(turnout: dict[str, Any], served: int) -> dict[str, Any]:
    share = min(1.0, turnout["matched"] / served) if served else None
    return {"served": served, "matched": turnout["matched"], "matched_share": share} | turnout
