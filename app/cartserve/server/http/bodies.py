"""Request bodies, read without Pydantic, which is too slow for a table."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, TypeVar

from fastapi import Request
from starlette.datastructures import FormData

from cartserve.data.formats.json_text import json_too_large, parse_json
from cartserve.errors import BadInput, quoted
from cartserve.server.services.uploads import Upload
from cartserve.server.settings import Settings

Result = TypeVar("Result")

SMALL_BODY = 1 << 20
_TEXT_FIELDS = frozenset(
    "target task weight decimal date_order encoding separator sheet ragged_rows wanted".split()
)
_FILE_TYPES = ("text/csv", "text/tab-separated-values", "application/vnd.")
_NICENESS = 10


def _give_way() -> None:
    if sys.platform == "linux":  # Only there does a thread have its own priority.
        thread = threading.get_native_id()
        now = os.getpriority(os.PRIO_PROCESS, thread)
        os.setpriority(os.PRIO_PROCESS, thread, max(now, _NICENESS))


# Few large tables at once bounds memory. Small ones have their own threads, so they never wait.
_LARGE = ThreadPoolExecutor(2, "large-table", _give_way)
_SMALL = ThreadPoolExecutor(8, "small-table", _give_way)


async def off_loop(work: Callable[[], Result], size: int) -> Result:
    pool = _LARGE if size > SMALL_BODY else _SMALL
    return await asyncio.get_running_loop().run_in_executor(pool, work)


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_bytes(request: Request, limits: Settings) -> bytes:
    if int(request.headers.get("content-length", 0)) > limits.most_json_bytes:
        raise json_too_large(limits)
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limits.most_json_bytes:
            raise json_too_large(limits)
        chunks.append(chunk)
    return b"".join(chunks)


def json_upload(body: Any) -> Upload:
    if not isinstance(body, dict):
        raise BadInput('The body must be a JSON object, such as {"data": [{"age": 31}]}.')
    return Upload(body)


async def with_upload(
    request: Request, limits: Settings, use: Callable[[Upload], Result], text: bytes | None = None
) -> Result:
    """Run `use` off the event loop. `text` is the body, if it was read already."""

    def run(upload: Upload) -> Result:
        with upload.resources:
            return use(upload)

    if is_form(request):
        async with request.form(max_files=4, max_fields=50) as form:
            size = sum(part.size or 0 for part in form.values() if not isinstance(part, str))
            return await off_loop(lambda: run(_form_upload(form, limits)), size)
    _check_not_a_bare_file(request)
    body = await read_bytes(request, limits) if text is None else text
    return await off_loop(lambda: run(json_upload(parse_json(body, limits))), len(body))


def _check_not_a_bare_file(request: Request) -> None:
    if request.headers.get("content-type", "").startswith(_FILE_TYPES):
        raise BadInput("Send a file as the multipart part `file`: curl -F file=@table.csv.")


def _form_upload(form: FormData, limits: Settings) -> Upload:
    fields: dict[str, Any] = {}
    files: dict[str, IO[bytes]] = {}
    for name, part in form.multi_items():
        if name in fields or name in files:
            raise BadInput(f"The part {quoted(name)} is sent twice. Send a list as JSON text.")
        if not isinstance(part, str):
            if part.filename or part.size:  # A form sends its unused file inputs too.
                files[name] = part.file
        elif part and name.endswith("file"):
            raise BadInput(f"`{name}` must be a file, not text: curl -F {name}=@table.csv.")
        elif part and name in _TEXT_FIELDS:
            fields[name] = part
        elif part:
            what = f"The form field {quoted(name)}, which takes JSON text,"
            fields[name] = parse_json(part.encode(errors="replace"), limits, what)
    return Upload(fields, files)
