"""Request bodies, read without Pydantic, which is too slow for a table."""

import zlib
from collections.abc import Callable
from typing import IO, Any

from fastapi import Request
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from cartserve.data.formats.json_text import json_too_large, parse_json
from cartserve.data.limits import MEBIBYTE, Limits
from cartserve.errors import BadInput, quoted
from cartserve.server.http.routing import header, services_of
from cartserve.server.http.threads import Result, off_loop
from cartserve.server.tasks.uploads import UnreadField, Upload

_TEXT_FIELDS = frozenset(
    "target task weight group time wanted".split()
    + "decimal date_order encoding separator sheet ragged_rows".split()
)
_FILE_TYPES = ("text/csv", "text/tab-separated-values", "application/vnd.")
_MOST_BYTES_ON_LOOP = MEBIBYTE
"""Parsing JSON holds the GIL, so a thread would not spare the loop much."""
_MOST_FILES, _MOST_FIELDS = 4, 50
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def with_upload(
    request: Request,
    use: Callable[[Upload], Result],
    is_cheap: Callable[[Upload], bool] | None = None,
) -> Result:
    """Decode the body, and hand it to `use`.

    That runs on a thread, unless the body is short JSON and `is_cheap` says that it need not.
    """
    limits, content_type = services_of(request).settings, header(request, b"content-type").lower()
    if content_type.startswith("multipart/form-data"):
        request = Request(request.scope, _in_large_chunks(request.receive))
        async with request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS) as form:

            def use_form() -> Result:
                with _form_upload(form, limits) as upload:
                    return use(upload)

            sizes = (part.size or 0 for part in form.values() if not isinstance(part, str))
            return await off_loop(use_form, sum(sizes))

    body = await read_bytes(request, limits)
    if content_type.startswith(_FILE_TYPES) and not body.startswith(b"{"):
        raise BadInput("Send a file as the multipart part `file`: curl -F file=@table.csv.")
    if is_cheap is None or len(body) > _MOST_BYTES_ON_LOOP:
        return await off_loop(lambda: use(Upload.from_json(body, limits)), len(body))
    upload = Upload.from_json(body, limits)
    return use(upload) if is_cheap(upload) else await off_loop(lambda: use(upload), len(body))


def _in_large_chunks(receive: Receive) -> Receive:
    """Each chunk of a file costs a trip to a thread, to be written to disk."""

    async def receive_more() -> Message:
        message = await receive()
        chunks, size = [message.get("body", b"")], 0
        while message.get("more_body") and size < MEBIBYTE:
            message = await receive()
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
        return {**message, "body": b"".join(chunks)}

    return receive_more


async def read_bytes(request: Request, limits: Limits) -> bytes:
    most_bytes = limits.most_json_bytes
    if int(header(request, b"content-length") or 0) > most_bytes:
        raise json_too_large(limits)
    chunks, size, has_more = [], 0, True
    while has_more:  # `request.stream` costs a short body twice as much.
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size, has_more = size + len(chunks[-1]), message.get("more_body", False)
        if size > most_bytes:
            raise json_too_large(limits)
    return b"".join(chunks)


def decompressed(body: bytes, content_encoding: str, limits: Limits) -> bytes:
    if content_encoding.lower() in ("", "identity"):
        return body
    if content_encoding.lower() not in ("gzip", "deflate"):
        raise BadInput(
            f"`Content-Encoding` can be gzip or deflate, not {quoted(content_encoding)}."
        )
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        content = unpacker.decompress(body, limits.most_json_bytes + 1)
    except zlib.error as error:
        raise BadInput(f"The body is not valid {content_encoding}: {error}.") from None
    if len(content) > limits.most_json_bytes:
        raise json_too_large(limits)
    if not unpacker.eof or unpacker.unused_data:
        raise BadInput(f"The body is not one whole {content_encoding} stream.")
    return content


def _form_upload(form: FormData, limits: Limits) -> Upload:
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
            fields[name] = _json_field(name, part, limits)
    return Upload(fields, limits, files)


def _json_field(name: str, text: str, limits: Limits) -> Any:
    what = f"The form field {quoted(name)}, which takes JSON text,"
    try:
        return parse_json(text.encode(errors="replace"), limits, what)
    except BadInput as error:
        return UnreadField(error)
