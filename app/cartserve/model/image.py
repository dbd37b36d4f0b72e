"""A model laid out in one piece of memory, ready to predict. Processes can share it as it is.

An image lives no longer than the service that made it, so it has no versions.
"""

import mmap
import struct
from typing import IO, Any

import numpy as np
import orjson

from cartserve.model.kernels.layout import NODE
from cartserve.model.model import Model
from cartserve.model.stored import model_from_parts, model_parts
from cartserve.model.walkers import TreeLayout
from cartserve.reports.training import TreeSize

_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 64
_WALKED = ("walked_nodes", "value_starts", "value_columns", "value_numbers", "categories")
_GROWTH = 4
"""Python's objects and lookup tables take about so many times the bytes that they come from."""


def write_image(model: Model, out: IO[bytes]) -> int:
    """Give the memory that predicting takes. The rest of an image can stay on its disk."""
    header, arrays = model_parts(model)
    layout = model.layout
    header |= {"used": layout.used_split_features, "size": layout.size.model_dump()}
    arrays["split_kind"] = model.trees.nodes.split_kind
    if layout.walked_nodes is not None:
        arrays["walked_nodes"] = layout.walked_nodes.view(np.uint8)
    header["arrays"] = [(name, array.dtype.str, array.size) for name, array in arrays.items()]
    text = orjson.dumps(header)
    out.write(_LENGTH.pack(len(text)) + text)
    for array in arrays.values():
        out.write(bytes(-out.tell() % _ALIGNMENT))
        out.write(np.ascontiguousarray(array).data)
    out.flush()
    if model.is_single_tree:
        return _GROWTH * out.tell()
    return _GROWTH * len(text) + sum(arrays[name].nbytes for name in _WALKED)


def open_image(image: bytearray | mmap.mmap) -> Model:
    """Make a model whose arrays lie in the image. Nothing is copied or worked out."""
    position = _LENGTH.size + _LENGTH.unpack_from(image)[0]
    header = orjson.loads(image[_LENGTH.size : position])
    arrays: dict[str, Any] = {}
    for name, kind, count in header["arrays"]:
        position += -position % _ALIGNMENT
        arrays[name] = np.frombuffer(image, kind, count, position)
        position += arrays[name].nbytes
    walked = arrays["walked_nodes"].view(NODE) if "walked_nodes" in arrays else None
    return model_from_parts(header, arrays).with_layout(
        TreeLayout(header["used"], TreeSize(**header["size"]), walked)
    )
