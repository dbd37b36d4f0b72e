"""The container of stored models and jobs: a NumPy `.npz` of plain arrays and one JSON header."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import orjson

from cartserve.errors import CartserveError, Conflict, Damaged

FORMAT_VERSION = 6
"""Formats 1, 4 and 5 are read too. `docs/architecture.md` says what they lack."""
_FEWEST_BYTES_TO_DEFLATE = 1 << 16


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


def write_archive(
    out: IO[bytes], header: dict[str, Any], arrays: dict[str, Any], deflates: bool = False
) -> None:
    """With `deflates`, all but the arrays of floats are compressed. Those would hardly shrink."""
    text = orjson.dumps({"version": FORMAT_VERSION, **header})
    with zipfile.ZipFile(out, "w", compresslevel=1) as archive:
        for name, array in ({"header": np.frombuffer(text, dtype=np.uint8)} | arrays).items():
            shrinks = (
                deflates and array.dtype.kind != "f" and array.nbytes > _FEWEST_BYTES_TO_DEFLATE
            )
            archive.compression = zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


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
