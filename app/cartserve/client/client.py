"""Train, publish and find models."""

import sys
import time
from http import HTTPStatus
from typing import Any, Protocol, Self
from urllib.parse import quote
from uuid import uuid4

from cartserve.client.connection import Connection
from cartserve.client.forms import Source, as_source, form, json_text
from cartserve.client.remote_model import RemoteModel, model_path
from cartserve.data.formats.frames import MemoryTable
from cartserve.data.formats.json_tables import numbered_names
from cartserve.errors import BadInput, ServerError, warn_of

USUAL_URL = "http://127.0.0.1:8000"
_OTHER_TABLES = ("test", "validation")
_SECONDS_PER_WAIT = 1
_BAR_WIDTH = 20


class ProgressLine:
    def __init__(self, shown: bool) -> None:
        self._shown, self._started, self._width = shown, time.monotonic(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(file=sys.stderr)

    def show(self, info: dict[str, Any]) -> None:
        if self._shown:
            seconds = time.monotonic() - self._started
            bar = ("#" * int(info["progress"] * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
            # A line that wraps cannot be written over, so the bar makes way for the reason.
            lead = "(compiling kernels, once)" if info.get("waiting_for") else f"[{bar}]"
            text = f"{lead} {info['id']}: {info['status']}, {info['progress']:.0%}, {seconds:.0f} s"
            self._width = max(self._width, len(text))
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)


class Exportable(Protocol):
    def export(self) -> str | bytes: ...


class Client:
    """`timeout` is the longest wait for one answer, in seconds.

    A request that finds the service unreachable or busy is tried again, up to `retries` times. A
    refusal raises `cartserve.errors.ServerError`, with the server's own message.
    """

    def __init__(
        self,
        url: str = USUAL_URL,
        key: str | None = None,
        *,
        timeout: float = 600,
        retries: int = 5,
        progress: bool = True,
    ) -> None:
        self._connection, self._shows_progress = Connection(url, key, timeout, retries), progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def train(self, table: Any = None, **fields: Any) -> RemoteModel:
        """Train on a frame or a file, and wait. It takes any field of `POST /models`.

        `test` and `validation` may be frames or files too. Without a `table`, the fields are sent
        as they are, and hold it as `data`, or as `X` and `y`.
        """
        # With this key, a second try finds the first one's model instead of training another.
        headers = {"Idempotency-Key": uuid4().hex}
        if table is None:
            body = json_text(fields)
            response = self._connection.request("POST", "/models", content=body, headers=headers)
        elif "y" in fields:
            raise BadInput("Put the labels in the table, and name their column in `target`.")
        else:
            sources = {"file": as_source(table, numbered_names)} | _take_other_tables(fields)
            if isinstance(frame := sources["file"], MemoryTable):
                fields |= _with_own_types(frame, fields, self._request_of(fields.get("like")))
            if fields.get("like") is not None:  # None then drops what the earlier model had.
                fields = {name: "null" if each is None else each for name, each in fields.items()}
            with form(sources, fields) as parts:
                response = self._connection.request("POST", "/models", headers=headers, **parts)
        model = self._when_ready(response.json())
        warn_of(warning["message"] for warning in model.info["warnings"])
        return model

    def publish(self, estimator: Exportable) -> RemoteModel:
        """Serve one of cartserve's estimators that was fitted here."""
        if not any(kind.__module__.startswith("cartserve.") for kind in type(estimator).__mro__):
            kind = f"{type(estimator).__module__}.{type(estimator).__name__}"
            raise BadInput(
                f"Only cartserve's own estimators can be published, and this is a {kind}. Fit one "
                "such as `cartserve.TreeClassifier`, or send the table to `train`. Of a search, "
                "publish its `best_estimator_`."
            )
        headers = {"Idempotency-Key": uuid4().hex, "Content-Type": "application/json"}
        response = self._connection.request(
            "POST", "/models/import", content=estimator.export(), headers=headers
        )
        return RemoteModel(self._connection, response.json())

    def model(self, name: str) -> RemoteModel:
        """By id or alias. It waits for one that is still training."""
        return self._when_ready(self._connection.request("GET", model_path(name)).json(), name)

    def alias_target(self, alias: str) -> str | None:
        """The id that an alias points at, or None if there is no such alias."""
        items = self._connection.request("GET", "/aliases").json()["items"]
        return next((each["model_id"] for each in items if each["name"] == alias), None)

    def point_alias(
        self,
        alias: str,
        model: RemoteModel | str,
        expect: str | None = None,
        comment: str | None = None,
    ) -> None:
        """Create or move it. It is refused unless it now points at `expect`, if that is given."""
        response = self._connection.request(
            "PUT",
            f"/aliases/{quote(alias, safe='')}",
            params={} if expect is None else {"expect": expect},
            json={"model_id": model if isinstance(model, str) else model.id, "comment": comment},
        )
        warn_of(warning["message"] for warning in response.json()["warnings"])

    def _request_of(self, name: str | None) -> dict[str, Any]:
        if name is None:
            return {}
        info = self._connection.request("GET", model_path(name)).json()
        return {"target": info["target"], **(info["request"] or {})}

    def _when_ready(self, info: dict[str, Any], name: str = "") -> RemoteModel:
        path, wait = model_path(info["id"]), {"wait": _SECONDS_PER_WAIT}
        try:
            with ProgressLine(self._shows_progress) as line:
                while info["status"] in ("queued", "training"):
                    info = self._connection.request("GET", path, params=wait).json()
                    line.show(info)
        except (ServerError, KeyboardInterrupt) as error:
            if getattr(error, "status", None) != HTTPStatus.NOT_FOUND:
                error.add_note(f"The job goes on in the service, and its id is {info['id']}.")
            raise
        if info["status"] == "failed":
            raise ServerError(info["error"])
        return RemoteModel(self._connection, info, name)


def _with_own_types(
    frame: MemoryTable, fields: dict[str, Any], earlier: dict[str, Any]
) -> dict[str, Any]:
    """A frame's categories and orders count for the columns that no request says anything of."""
    asked = earlier | fields
    for name in ("column_types", "ordered"):
        if asked.get(name) is not None:
            asked[name] = {**(earlier.get(name) or {}), **asked[name]}
    own = {
        "column_types": frame.with_categories(asked.get("column_types")),
        "ordered": frame.with_orders(asked),
    }
    return {name: value for name, value in own.items() if value}


def _take_other_tables(fields: dict[str, Any]) -> dict[str, Source]:
    """Moves them out of `fields`. One in the form of the JSON API stays a field."""
    sources = {}
    for role in _OTHER_TABLES:
        for name in (role, f"{role}_file"):
            if fields.get(name) is None:
                fields.pop(name, None)
            elif not isinstance(fields[name], dict):
                sources[f"{role}_file"] = as_source(fields.pop(name), numbered_names)
    return sources
