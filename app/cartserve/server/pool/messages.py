"""What passes between the API and a task process: a JSON header, then some contents."""

import json
import os
from collections.abc import Sequence
from io import BytesIO
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any

from cartserve.data.limits import MEBIBYTE
from cartserve.server.tasks.bodies import Content, bytes_of, size_of

IN_MEMORY_BYTES = MEBIBYTE
"""Up to this size, a body or an answer needs no room on a disk."""


def send(connection: Connection, header: dict[str, Any], contents: Sequence[Content] = ()) -> None:
    """A long file is not copied. The other side gets the open file itself."""
    are_copied = [isinstance(each, bytes) or size_of(each) <= IN_MEMORY_BYTES for each in contents]
    connection.send_bytes(json.dumps([header, are_copied]).encode())
    for content, is_copied in zip(contents, are_copied, strict=True):
        if isinstance(content, bytes) or is_copied:
            connection.send_bytes(bytes_of(content))
        else:
            content.flush()
            send_handle(connection, content.fileno(), None)


def receive(connection: Connection) -> tuple[dict[str, Any], list[IO[bytes]]]:
    """Raises `EOFError` or `OSError` if the other side has ended."""
    header, are_copied = json.loads(connection.recv_bytes())
    files: list[IO[bytes]] = [
        BytesIO(connection.recv_bytes()) if is_copied else os.fdopen(recv_handle(connection), "rb")
        for is_copied in are_copied
    ]
    for file in files:
        file.seek(0)
    return header, files
