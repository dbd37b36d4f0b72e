"""A stored model, ready to answer."""

import mmap
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Self

from cartserve.data.limits import Limits
from cartserve.model.image import open_image, write_image
from cartserve.model.model import Model
from cartserve.model.stored import read_model
from cartserve.predictor import Predictor

Image = bytearray | IO[bytes]
"""A task process gets a copy of a small image, and maps the very file of a large one."""

_FEWEST_NODES_TO_MAP = 40_000
"""A mapped image holds two file descriptors, so there must not be many."""


@dataclass(frozen=True, eq=False)
class LoadedModel:
    id: str
    model: Model
    predictor: Predictor
    image: Image
    n_bytes: int = 0
    """What it counts for in the cache."""

    @classmethod
    def read(cls, model_id: str, stored: IO[bytes], limits: Limits) -> Self:
        """Load a model from its stored format, with all that its first answer would wait for."""
        image, n_bytes = _image_of(read_model(stored))
        loaded = cls.of_image(model_id, image, limits, n_bytes)
        loaded.model.prepare_to_predict()
        return loaded

    @classmethod
    def of_image(cls, model_id: str, image: Image, limits: Limits, n_bytes: int = 0) -> Self:
        # Pages are shared until they are written to, which they never are. Numba would compile
        # its kernels anew for arrays that cannot be.
        memory = (
            image
            if isinstance(image, bytearray)
            else mmap.mmap(image.fileno(), 0, access=mmap.ACCESS_COPY)
        )
        model = open_image(memory)
        return cls(model_id, model, Predictor(model, limits), image, n_bytes)

    def __del__(self) -> None:
        if not isinstance(self.image, bytearray):
            self.image.close()


def _image_of(model: Model) -> tuple[Image, int]:
    if len(model.trees.nodes) >= _FEWEST_NODES_TO_MAP:
        with suppress(OSError):  # A full disk must not stop predictions.
            file = TemporaryFile()  # noqa: SIM115 - lives as long as the model
            return file, write_image(model, file)
    n_bytes = write_image(model, content := BytesIO())
    return bytearray(content.getbuffer()), max(n_bytes, content.tell())
