#!/usr/bin/env bash
# Run the tests of task processes and of jobs on the newest Python that cartserve admits.
set -euo pipefail
cd "$(dirname "$0")/.."
version=3.14
uv=.tools/bin/uv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if "python$version" --version >/dev/null 2>&1; then
  python=python$version
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$work/python" --channel conda-forge "python=$version"
  python=$work/python/bin/python
else
  UV_PYTHON_DOWNLOADS=manual "$uv" python install --quiet --no-bin "$version"
  python=$version
fi

UV_PROJECT_ENVIRONMENT="$work/env" "$uv" sync --quiet --frozen --no-dev --python "$python"
"$uv" export --quiet --frozen --no-hashes --no-emit-project >"$work/pins"
"$uv" pip install --quiet --python "$work/env" --constraints "$work/pins" pytest pandas pyarrow
"$work/env/bin/python" -m cartserve.training.warm_up
"$work/env/bin/pytest" -m "not slow" -p no:cacheprovider \
  tests/server/pool/test_processes.py tests/server/worker/test_jobs.py
