#!/usr/bin/env bash
# Install cartserve away from the checkout, then train and predict with it.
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
"$uv" pip install --quiet --python env --constraints pins "$package"

env/bin/cartserve serve --port 0 2>log &
server=$!
for _ in $(seq 300); do grep -q '"listening"' log && break || sleep 0.2; done
url=$(grep -o 'http://[0-9.:]*' log) || { cat log; exit 1; }

ask() { curl --silent --show-error --fail-with-body --noproxy '*' "$url$1" "${@:2}"; }
field() { env/bin/python -c "import json, sys; print(json.load(sys.stdin)$1)"; }
id=$(ask '/models?wait=180' -F "file=@$checkout/examples/loans.csv" -F target=approved | field '["id"]')
applicant='{"age": 40, "annual_income": 90000, "family": "single", "city": "Graz", "applied_on": "2025-03-01"}'
answer=$(ask "/models/$id/predict" -d "{\"data\": [$applicant]}" | field '["predictions"][0]')
for page in /docs /static/tree.js "/ui/models/$id"; do ask "$page" >/dev/null; done
[ "$answer" = yes ] || { echo "Expected yes, got $answer"; exit 1; }
echo "Installed from $1, cartserve trains and predicts."
