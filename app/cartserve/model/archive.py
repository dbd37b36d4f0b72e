"""The container of stored models and jobs: a NumPy `.npz` of plain arrays and one JSON header."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import orjson

from cartserve.errors import CartserveError, Conflict, Damaged

FORMAT_VERSION = 5
"""Formats 1 and 4 are read too. `docs/architecture.md` says what they lack."""


@contextmanager
def damaged_if_it_fails(what: str) -> Iterator[None]:
    try:
        yield
    except (CartserveError, MemoryError):
        raise
    except Exception as error:  # Zip, NumPy, JSON and Pydantic each fail in ways of their own.
        raise Damaged(
            f"The stored {what} is damaged. Delete the model, and train or import it again; or "
            "restore a backup."
        ) from error


def write_archive(out: IO[bytes], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = orjson.dumps({"version": FORMAT_VERSION, **header})
    np.savez(out, allow_pickle=False, header=np.frombuffer(text, dtype=np.uint8), **arrays)


def read_archive(source: IO[bytes]) -> tuple[dict[str, Any], dict[str, Any]]:
    with np.load(source, allow_pickle=False) as archive:
        if archive.zip.testzip() is not None:  # Before a wrong shape can take up memory.
            raise ValueError("A checksum is wrong.")
        header = orjson.loads(archive["header"].tobytes())
        if header["version"] > FORMAT_VERSION:
            raise Conflict(
                f"This model is stored in format {header['version']}, and this cartserve reads "
                f"up to format {FORMAT_VERSION}. Upgrade cartserve."
            )
        return header, dict(archive)
