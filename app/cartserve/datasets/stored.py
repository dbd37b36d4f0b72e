"""The stored format of a queued job. The arrays' names are the format."""

from typing import IO, Any, Self

import numpy as np
from pydantic import Field

from cartserve.basics.frozen import Frozen
from cartserve.basics.labels import Label
from cartserve.basics.narrowing import narrowed, widened
from cartserve.basics.sparse import dense
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.model.archive import damaged_if_it_fails, read_archive, write_archive
from cartserve.model.schema import Schema
from cartserve.params.base import Algorithm, Params
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.findings import Finding
from cartserve.reports.warnings import ReportedWarning

_FEWEST_ROWS_TO_NARROW = 10_000


class Plan(Frozen):
    """All of a job but its rows."""

    table: Schema
    hyperparameters: Hyperparameters
    warnings: list[ReportedWarning]
    algorithm: Algorithm = Field("tree", exclude_if=lambda name: name == "tree")
    test_classes: list[Label] | None = None
    findings: list[Finding] = Field(default_factory=list)

    @classmethod
    def of(cls, dataset: Dataset, params: Params) -> Self:
        return cls(
            table=dataset.schema,
            hyperparameters=Hyperparameters.of(params),
            warnings=dataset.warnings,
            algorithm=params.algorithm,
            test_classes=dataset.test_classes,
            findings=list(dataset.findings),
        )


def write_job(dataset: Dataset, params: Params, out: IO[bytes]) -> None:
    header: dict[str, Any] = {"plan": Plan.of(dataset, params).model_dump()}
    arrays = _arrays_of(dataset)
    if len(dataset.training) >= _FEWEST_ROWS_TO_NARROW:
        header["decimal_places"] = []
        for position, values in enumerate(arrays.pop("training_features").T):
            arrays[f"training_column_{position}"], places = narrowed(values)
            header["decimal_places"].append(places)
    write_archive(out, header, arrays)


def _arrays_of(dataset: Dataset) -> dict[str, Any]:
    tables = {"training": dataset.training, "test": dataset.test, "validation": dataset.validation}
    arrays: dict[str, Any] = {}
    for table, examples in tables.items():
        if examples is not None:
            arrays[f"{table}_features"] = dense(examples.features)
            arrays[f"{table}_targets"] = examples.targets
            arrays[f"{table}_weights"] = examples.weights
            arrays[f"{table}_groups"] = examples.groups
            arrays[f"{table}_times"] = examples.times
    return {name: array for name, array in arrays.items() if array is not None}


@damaged_if_it_fails("training table")
def read_job(source: IO[bytes]) -> tuple[Dataset, Params]:
    header, arrays = read_archive(source)
    plan = Plan.model_validate(header["plan"])
    if "decimal_places" in header:
        shape = len(arrays["training_targets"]), len(header["decimal_places"])
        arrays["training_features"] = matrix = np.empty(shape, order="F")
        for position, places in enumerate(header["decimal_places"]):
            matrix[:, position] = widened(arrays.pop(f"training_column_{position}"), places)

    def examples(table: str) -> Examples:
        return Examples(
            features=arrays[f"{table}_features"],
            targets=arrays[f"{table}_targets"],
            weights=arrays.get(f"{table}_weights"),
            groups=arrays.get(f"{table}_groups"),
            times=arrays.get(f"{table}_times"),
        )

    dataset = Dataset(
        schema=plan.table,
        training=examples("training"),
        warnings=plan.warnings,
        findings=plan.findings,
        test=examples("test") if "test_targets" in arrays else None,
        test_classes=plan.test_classes,
        validation=examples("validation") if "validation_targets" in arrays else None,
    )
    return dataset, plan.hyperparameters.for_algorithm(plan.algorithm)
