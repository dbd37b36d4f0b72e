"""Receive a request's body, to memory or to temporary files. Nothing in it is decoded here."""

from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from cartserve.data.formats.json_text import json_too_large
from cartserve.data.limits import Limits
from cartserve.errors import BadInput, quoted
from cartserve.server.http.routing import header
from cartserve.server.pool.messages import IN_MEMORY_BYTES
from cartserve.server.tasks.bodies import Body, Content
from cartserve.server.temporary_files import restore_temporary_folder

_MOST_FILES, _MOST_FIELDS = 4, 50


async def receive_body(request: Request, limits: Limits, is_document: bool = False) -> Body:
    """A model's document may be as long as a file, since it is read piece by piece."""
    content_type = header(request, b"content-type").lower()
    encoding = header(request, b"content-encoding").lower().replace("identity", "")
    is_form = content_type.startswith("multipart/form-data")
    if encoding and (is_form or encoding not in ("gzip", "deflate")):
        raise BadInput(
            f"`Content-Encoding` can be gzip or deflate, and only for JSON, not {quoted(encoding)} "
            "for this body. A file in a form may itself be gzipped."
        )
    if is_form:
        return await _receive_form(request)
    if is_document:
        limits = Limits(max_bytes=limits.max_bytes, max_json_bytes=limits.max_bytes)
    if int(header(request, b"content-length") or 0) > limits.most_json_bytes:
        raise json_too_large(limits)
    return Body(await _receive_content(request.receive, limits), content_type, encoding=encoding)


async def _receive_block(receive: Receive) -> Message:
    """Several chunks at once, since each costs a trip to a thread to be written to disk."""
    chunks, size, has_more = [], 0, True
    while has_more and size <= IN_MEMORY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size, has_more = size + len(chunks[-1]), message.get("more_body", False)
    if size > IN_MEMORY_BYTES:
        restore_temporary_folder()
    return {"type": "http.request", "body": b"".join(chunks), "more_body": has_more}


async def _receive_content(receive: Receive, limits: Limits) -> Content:
    block = await _receive_block(receive)
    content: bytes = block["body"]
    if not block["more_body"] and len(content) <= limits.most_json_bytes:
        return content
    file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - closed with the body
    try:
        while file.tell() + len(block["body"]) <= limits.most_json_bytes:
            await run_in_threadpool(file.write, block["body"])
            if not block["more_body"]:
                file.flush()
                return file
            block = await _receive_block(receive)
        raise json_too_large(limits)
    except BaseException:
        file.close()
        raise


async def _receive_form(request: Request) -> Body:
    request = Request(request.scope, partial(_receive_block, request.receive))
    form = await request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS)
    texts: dict[str, str] = {}
    files: dict[str, IO[bytes]] = {}
    for name, part in form.multi_items():
        if texts.get(name) or name in files:
            await form.close()
            raise BadInput(f"The part {quoted(name)} is sent twice. Send a list as JSON text.")
        if isinstance(part, str):
            texts[name] = part
        elif part.filename or part.size:  # A form sends its unused file inputs too.
            files[name] = part.file
    return Body(texts=texts, files=files, file_name=getattr(form.get("file"), "filename", None))
