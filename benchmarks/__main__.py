import argparse
import os
import platform
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    additive,
    boosting,
    decisions,
    explaining,
    files,
    forests,
    heavy,
    honest_scores,
    install,
    large_models,
    memory,
    outcomes,
    quality,
    serving,
    shapes,
    small_trees,
    spark,
    training,
    waiting,
    words,
)

parser = argparse.ArgumentParser(prog="benchmarks")
parser.add_argument("parts", nargs="*", help="by default, all that can be run")
parser.add_argument("--tables", type=Path, help="a folder with index.json; see quality.py")
arguments = parser.parse_args()

runs = {
    "training": training.run,
    "forests": forests.run,
    "boosting": boosting.run,
    "shapes": shapes.run,
    "all-shapes": shapes.run_all,
    "explaining": explaining.run,
    "leaf-budget": small_trees.run_budgets,
    "optimal-trees": small_trees.run_optimal,
    "linear-leaves": small_trees.run_linear,
    "memory": memory.run,
    "words": words.run,
    "serving": serving.run,
    "outcomes": outcomes.run,
    "large-models": large_models.run,
    "waiting": waiting.run,
    "files": files.run,
    "heavy": heavy.run,
    "install": install.run,
    "spark": spark.run,
    "honest-scores": honest_scores.run,
}
if arguments.tables:
    runs["quality"] = partial(quality.run, tables=arguments.tables)
    runs["forest-quality"] = partial(forests.run_quality, tables=arguments.tables)
    runs["boosting-quality"] = partial(boosting.run_quality, tables=arguments.tables)
    runs["jobs"] = partial(waiting.run_jobs, tables=arguments.tables)
    runs["business"] = partial(words.run_business, tables=arguments.tables)
    runs["additive"] = partial(additive.run, tables=arguments.tables)
    runs["cards"] = partial(additive.run_cards, tables=arguments.tables)
    if (arguments.tables / "belgian_motor_claims.csv.gz").exists():
        runs["tariff"] = partial(additive.run_tariff, tables=arguments.tables)
    runs["decisions"] = partial(decisions.run, tables=arguments.tables)
if set(arguments.parts) - set(runs):
    parser.error(f"the parts are {', '.join(runs)}; others need --tables")

own = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "fastapi", "polars"))
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {own}")
for part in arguments.parts or runs:
    with tempfile.TemporaryDirectory() as folder:
        runs[part](Path(folder))
