"""Have a request's task performed, and send its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from io import BytesIO
from typing import IO, Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from cartserve.errors import NeedsEarlierRequest
from cartserve.server.http.bodies import receive_body
from cartserve.server.http.routing import check_model, loaded_model, monitor_of, services_of
from cartserve.server.services.catalogue import earlier_request
from cartserve.server.services.context import Services
from cartserve.server.tasks.bodies import size_of
from cartserve.server.tasks.results import Result, Served, Value
from cartserve.server.tasks.served import Accounting
from cartserve.server.tasks.work import Work

_SENT_BYTES = 1 << 20
_JSON = "application/json"


class _JsonText(Response):
    """What `Response` makes of some JSON, without the time that it takes to find that out."""

    def __init__(self, content: bytes) -> None:
        self.status_code, self.body, self.background = 200, content, None
        self.raw_headers = [
            (b"content-length", b"%d" % len(content)),
            (b"content-type", b"application/json"),
        ]


async def perform(
    request: Request,
    task: partial[Value],
    names: Sequence[str] = (),
    is_cheap: Callable[[Work], bool] | None = None,
    is_document: bool = False,
) -> Result[Value]:
    """On the request's body: here if `is_cheap` says so, and otherwise in a task process.

    The named models are loaded once the body has come, so that a stalled upload holds none.
    """
    services = services_of(request)
    for name in names:
        if services.cache.peek(name) is None:
            await check_model(request, name)
    body = await receive_body(request, services.settings, is_document)
    try:
        models = [await loaded_model(request, name) for name in names]
        if len(models) > 1:
            request.scope["model_id"] = models[0].id
        work = Work(models, body, services.settings, BytesIO())
        if is_cheap is not None and is_cheap(work):
            work.is_in_api_process = True
            return work.run(task)
        work.close_upload()
        return await while_client_stays(request, _run_in_pool(services, task, work))
    finally:
        if body.has_files:  # Giving a large file's room back takes tens of milliseconds.
            asyncio.get_running_loop().run_in_executor(None, body.close)


async def _run_in_pool(services: Services, task: partial[Value], work: Work) -> Result[Value]:
    """Only a task can read a body, and only this process can look up what the body names."""
    try:
        return await services.pool.run(task, work)
    except NeedsEarlierRequest as need:
        earlier = await run_in_threadpool(earlier_request, services, need.detail)
        return await services.pool.run(partial(task, earlier=earlier), work)


async def while_client_stays(request: Request, waiting: Awaitable[Value]) -> Value:
    """Cancels it when the client leaves. Any body must have been received, or it is dropped."""

    async def leave() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    outcome, left = asyncio.ensure_future(waiting), asyncio.create_task(leave())
    try:
        await asyncio.wait([outcome, left], return_when=asyncio.FIRST_COMPLETED)
    finally:
        left.cancel()
        if outcome.cancel():
            await asyncio.wait([outcome])
    if outcome.cancelled():
        raise ClientDisconnect
    return outcome.result()


def response_of(
    result: Result[Any],
    media_type: str = _JSON,
    headers: Mapping[str, str] | None = None,
    start: int = 0,
) -> Response:
    """The output from `start` on. A long one is streamed from its file, at the client's pace."""
    if isinstance(result.output, BytesIO):
        content = result.output.getvalue()[start:]
        if headers is None and media_type == _JSON:
            return _JsonText(content)
        return Response(content, headers=headers, media_type=media_type)
    headers = {**(headers or {}), "Content-Length": str(size_of(result.output) - start)}
    return StreamingResponse(_blocks(result.output, start), headers=headers, media_type=media_type)


def _blocks(file: IO[bytes], start: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        yield from iter(lambda: file.read(_SENT_BYTES), b"")


def accounting_of(request: Request, key: str | None, count: bool) -> Accounting:
    logged_as = request.scope["request_id"] if services_of(request).prediction_log else None
    return {"logged_as": logged_as, "counts": count, "key": key}


async def answer(
    request: Request,
    result: Result[Served],
    media_type: str = "application/json",
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Log the rows, keep those with a key, count them, and give the response."""
    services, served = services_of(request), result.value
    if services.prediction_log is not None:
        await services.prediction_log.append(result.output, served.n_log_bytes)
    if served.unwritten is not None:
        services.keeper.hold(request.scope["model_id"], served)
    elif served.n_kept_bytes:
        await services.keeper.take_batches(request.scope["model_id"], result)
    services.counter.add(request.scope["model_id"], served)
    monitor_of(request).count_predictions(served)
    return response_of(result, media_type, headers, served.n_log_bytes + served.n_kept_bytes)
