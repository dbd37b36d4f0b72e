"""What passes between the API and a task process: a JSON header, then some contents."""

import json
import os
import socket
from collections.abc import Sequence
from io import BytesIO
from multiprocessing.connection import Connection
from typing import IO, Any

from cartserve.data.limits import MEBIBYTE
from cartserve.server.tasks.bodies import Content, bytes_of, size_of

IN_MEMORY_BYTES = MEBIBYTE
"""Up to this size, a body or an answer needs no room on a disk."""
WITH_KERNELS = b"k"
"""Asks the fork server for a process that can predict with many trees at once."""


def send(
    connection: Connection, header: dict[str, Any], contents: Sequence[Content | bytearray] = ()
) -> None:
    """A long file is not copied. The other side gets the open file itself."""
    are_copied = [
        isinstance(each, bytes | bytearray) or size_of(each) <= IN_MEMORY_BYTES for each in contents
    ]
    connection.send_bytes(json.dumps([header, are_copied]).encode())
    for content, is_copied in zip(contents, are_copied, strict=True):
        if isinstance(content, bytes | bytearray):
            connection.send_bytes(content)
        elif is_copied:
            connection.send_bytes(bytes_of(content))
        else:
            content.flush()
            send_descriptor(connection, content.fileno())


def receive(connection: Connection) -> tuple[dict[str, Any], list[IO[bytes]]]:
    """Raises `EOFError` or `OSError` if the other side has ended."""
    header, are_copied = json.loads(connection.recv_bytes())
    files: list[IO[bytes]] = [
        BytesIO(connection.recv_bytes())
        if is_copied
        else os.fdopen(receive_descriptor(connection)[0], "rb")
        for is_copied in are_copied
    ]
    for file in files:
        file.seek(0)
    return header, files


def send_descriptor(connection: Connection, descriptor: int, mark: bytes = b"-") -> None:
    """Send it with one byte.

    `multiprocessing` has the like, but from Python 3.14 on and on macOS it then waits for a byte in
    return, which a thread that reads the same socket may take.
    """
    with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as channel:
        socket.send_fds(channel, [mark], [descriptor])


def receive_descriptor(connection: Connection) -> tuple[int, bytes]:
    """Give the descriptor, and the byte that came with it."""
    with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as channel:
        mark, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    if not descriptors:
        raise EOFError
    return descriptors[0], mark
