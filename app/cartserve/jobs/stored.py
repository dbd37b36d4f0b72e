"""The stored format of a queued job. The arrays' names are the format."""

from typing import IO, Any

from cartserve.jobs.dataset import Examples, Job, Plan
from cartserve.model.archive import damaged_if_it_fails, read_archive, write_archive


def write_job(job: Job, out: IO[bytes]) -> None:
    write_archive(out, {"plan": job.plan.model_dump()}, _job_arrays(job))


def _job_arrays(job: Job) -> dict[str, Any]:
    tables = {"training": job.training, "test": job.test, "validation": job.validation}
    arrays: dict[str, Any] = {}
    for table, examples in tables.items():
        if examples is not None:
            arrays[f"{table}_features"] = examples.features
            arrays[f"{table}_targets"] = examples.targets
            arrays[f"{table}_weights"] = examples.weights
            arrays[f"{table}_groups"] = examples.groups
            arrays[f"{table}_times"] = examples.times
    return {name: array for name, array in arrays.items() if array is not None}


@damaged_if_it_fails("training table")
def read_job(source: IO[bytes]) -> Job:
    header, arrays = read_archive(source)

    def examples(table: str) -> Examples:
        return Examples(
            features=arrays[f"{table}_features"],
            targets=arrays[f"{table}_targets"],
            weights=arrays.get(f"{table}_weights"),
            groups=arrays.get(f"{table}_groups"),
            times=arrays.get(f"{table}_times"),
        )

    return Job(
        plan=Plan.model_validate(header["plan"]),
        training=examples("training"),
        test=examples("test") if "test_targets" in arrays else None,
        validation=examples("validation") if "validation_targets" in arrays else None,
    )
