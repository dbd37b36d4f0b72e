"""A worker's regular round: nothing stays stuck, and nothing ended takes up room."""

import time

from dbos import DBOS

from cartserve.server.logs import log_event
from cartserve.server.services.context import Services
from cartserve.server.storage import heartbeats, models

_UNDER_WAY = ("ENQUEUED", "PENDING", "DELAYED")
_REST_SECONDS = 30


class Upkeep:
    def __init__(self, services: Services, worker_id: str) -> None:
        self._services, self._worker_id = services, worker_id
        self._last_beat = self._beating_since = float("-inf")
        self._untidy, self._rest_until = True, 0.0
        services.job_ended.listeners.add(self._mark_untidy)

    def _mark_untidy(self) -> None:
        self._untidy = True

    def run(self) -> None:
        database = self._services.database
        if time.monotonic() < self._rest_until and not self._untidy:
            return
        alive = self._beat() if database.file is None else None
        workflows = DBOS.list_workflows(load_input=False, load_output=False)
        if alive is not None:
            running = {flow.executor_id or "" for flow in workflows if flow.status == "PENDING"}
            if silent := sorted(running - alive):
                log_event("taking_over", workers=silent)
                DBOS.recover_workflows(silent)
        if ended := [flow.workflow_id for flow in workflows if flow.status not in _UNDER_WAY]:
            DBOS.delete_workflows(ended)

        # A workflow can end without its job, as when its worker was asked to stop.
        covered = {flow.workflow_id for flow in workflows if flow.status in _UNDER_WAY}
        with database.read() as connection:
            stranded = [job for job in models.unfinished(connection) if job not in covered]
        for model_id in stranded:
            with database.write() as connection:
                self._services.queue.enqueue(connection, model_id)
            self._services.job_queued.send()
        if ended or self._untidy:
            self._untidy = not database.reclaim()
        idle = database.file and not (workflows or stranded)  # And no heartbeat is due.
        self._rest_until = time.monotonic() + _REST_SECONDS if idle else 0.0

    def _beat(self) -> set[str] | None:
        """The live workers; None until the others have had time to beat after an outage."""
        patience = self._services.settings.takeover_seconds
        with self._services.database.write() as connection:
            alive = heartbeats.beat(connection, self._worker_id, patience)
        now = time.monotonic()
        if now - self._last_beat > patience / 2:
            self._beating_since = now
        self._last_beat = now
        return alive if now - self._beating_since >= patience / 4 else None
