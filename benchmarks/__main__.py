import argparse
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import files, quality, serving, training, waiting

PARTS = {"training": training, "serving": serving, "waiting": waiting, "files": files}

parser = argparse.ArgumentParser(prog="benchmarks")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}, quality; default all")
parser.add_argument("--tables", type=Path, help="a folder with index.json, for `quality`")
arguments = parser.parse_args()
parts = arguments.parts or [*PARTS, *(["quality"] if arguments.tables else [])]
if set(parts) - {*PARTS, *(["quality"] if arguments.tables else [])}:
    parser.error("unknown part, or `quality` without --tables")

own = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "fastapi", "polars"))
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {own}")
for part in parts:
    with tempfile.TemporaryDirectory() as folder:
        if part == "quality":
            quality.run(Path(folder), arguments.tables)
        else:
            PARTS[part].run(Path(folder))
