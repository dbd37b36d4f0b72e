"""Keep the folder for temporary files in being."""

import os
import tempfile
from contextlib import suppress


def restore_temporary_folder() -> None:
    """Make it again if it is gone, as when a cleaner has removed it for being empty."""
    with suppress(OSError):  # What needs no file goes on, and the rest fails when it opens one.
        os.makedirs(tempfile.gettempdir(), mode=0o700, exist_ok=True)


def is_temporary_folder_gone() -> bool:
    return not os.path.isdir(tempfile.gettempdir())
