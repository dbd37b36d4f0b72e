"""What an ONNX graph is put together with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"


class Graph:
    def __init__(self, inputs: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in inputs):
            self._prefix += "_"

    def constant(self, array: Any) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def add(self, operator: str, *inputs: str, n_outputs: int = 1, **attributes: Any) -> str:
        """Give the name of its first output."""
        name = f"{self._prefix}{operator}{len(self.nodes)}"
        outputs = [name, *(f"{name}_{number}" for number in range(1, n_outputs))]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return name


@dataclass(frozen=True)
class Traced:
    """A tensor of doubles, whose arithmetic adds to the graph."""

    graph: Graph
    name: str

    def floor(self) -> "Traced":
        return Traced(self.graph, self.graph.add("Floor", self.name))

    def __add__(self, other: "Traced | int") -> "Traced":
        return self._with("Add", other)

    def __sub__(self, other: "Traced | int") -> "Traced":
        return self._with("Sub", other)

    def __mul__(self, other: "Traced | int") -> "Traced":
        return self._with("Mul", other)

    def __truediv__(self, other: "Traced | int") -> "Traced":
        return self._with("Div", other)

    def _with(self, operator: str, other: "Traced | int") -> "Traced":
        operand = other.name if isinstance(other, Traced) else self.graph.constant(float(other))
        return Traced(self.graph, self.graph.add(operator, self.name, operand))
