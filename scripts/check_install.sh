#!/usr/bin/env bash
# Install cartserve away from the checkout, beside another package called `app`, then train and
# predict with it.
# Usage: scripts/check_install.sh wheel|git
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv="$checkout/.tools/bin/uv"
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server"; wait "$server" || true; }; rm -rf "$work"' EXIT

if [ "$1" = git ]; then
  package="git+file://$checkout"
else
  "$uv" build --quiet --wheel --out-dir "$work" "$checkout"
  package=$(echo "$work"/*.whl)
fi
"$uv" export --quiet --frozen --no-dev --no-hashes --no-emit-project --project "$checkout" >"$work/pins"
cd "$work"
"$uv" venv --quiet --python "$checkout/.tools/bin/python" env
site=$(env/bin/python -c 'import site; print(site.getsitepackages()[0])')
# One neighbour is installed, and the other is the project that we are run from.
for folder in "$site/app" app; do
  mkdir "$folder"
  echo 'OWNER = "neighbour"' | tee "$folder/__init__.py" >"$folder/errors.py"
done
check_neighbour() {
  diff --recursive --exclude=__pycache__ app "$site/app" || { echo "$1 changed \`app\`"; exit 1; }
}

"$uv" pip install --quiet --python env --constraints pins "$package"
check_neighbour Installing
env/bin/python - <<'PYTHON'
from importlib.metadata import files

import app
from cartserve import TreeClassifier

names = {file.parts[0] for file in files("cartserve")}
assert {name for name in names if not name.endswith(".dist-info")} == {"cartserve", ".."}, names
assert app.OWNER == "neighbour"
assert TreeClassifier().fit([[1], [2]], ["a", "b"]).predict([[3]]).tolist() == ["b"]
PYTHON

env/bin/cartserve serve --port 0 2>log &
server=$!
for _ in $(seq 300); do grep -q '"listening"' log && break || sleep 0.2; done
url=$(grep -o 'http://[0-9.:]*' log) || { cat log; exit 1; }

ask() { curl --silent --show-error --fail-with-body --noproxy '*' "$url$1" "${@:2}"; }
field() { env/bin/python -c "import json, sys; print(json.load(sys.stdin)$1)"; }
id=$(ask '/models?wait=180' -F "file=@$checkout/examples/loans.csv" -F target=approved | field '["id"]')
applicant='{"age": 40, "annual_income": 90000, "family": "single", "city": "Graz", "applied_on": "2025-03-01"}'
answer=$(ask "/models/$id/predict" -d "{\"data\": [$applicant]}" | field '["predictions"][0]')
for page in /docs /static/model/main.js "/ui/models/$id"; do ask "$page" >/dev/null; done
[ "$answer" = yes ] || { echo "Expected yes, got $answer"; exit 1; }

"$uv" pip uninstall --quiet --python env cartserve
check_neighbour Uninstalling
echo "Installed from $1, cartserve trains and predicts, and leaves \`app\` alone."
