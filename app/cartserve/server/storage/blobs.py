"""A model's large contents, in chunks: both databases are slow with one huge value."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, TypeVar

import sqlalchemy as sa

from cartserve.server.storage.schema import chunks
from cartserve.server.temporary_files import restore_temporary_folder

Kind = Literal["job", "model"]
Content = TypeVar("Content")

_CHUNK_BYTES = 1 << 20
IN_MEMORY_BYTES = 32 << 20


@contextmanager
def serialised(
    write: Callable[[Content, IO[bytes]], None], content: Content
) -> Iterator[IO[bytes]]:
    """The content as a file, made before a transaction begins so as to keep that short."""
    restore_temporary_folder()
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        write(content, file)
        file.seek(0, os.SEEK_END)
        yield file


def put(connection: sa.Connection, model_id: str, kind: Kind, file: IO[bytes]) -> None:
    file.seek(0)
    for position, content in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
        row = {"model_id": model_id, "kind": kind, "position": position, "content": content}
        connection.execute(chunks.insert(), row)


def copy_out(connection: sa.Connection, model_id: str, kind: Kind, out: IO[bytes]) -> None:
    """Writes nothing if there are no such chunks."""
    query = sa.select(chunks.c.content).where(_of(model_id, kind)).order_by(chunks.c.position)
    for content in connection.scalars(query.execution_options(yield_per=8)):
        out.write(content)
    out.seek(0)


def size(connection: sa.Connection, model_id: str, kind: Kind) -> int:
    """Give the bytes, rounded up to whole chunks."""
    query = sa.select(sa.func.count()).select_from(chunks).where(_of(model_id, kind))
    return _CHUNK_BYTES * (connection.scalar(query) or 0)


def drop(connection: sa.Connection, model_id: str, kind: Kind) -> None:
    connection.execute(chunks.delete().where(_of(model_id, kind)))


def _of(model_id: str, kind: Kind) -> sa.ColumnElement[bool]:
    return (chunks.c.model_id == model_id) & (chunks.c.kind == kind)
