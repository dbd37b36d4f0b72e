"""Keep a store and an export of today's formats: python -m tests.support.make_fixture NAME."""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from tests.support.reviews import reviews, salaries
from tests.support.server import Process, run_command
from tests.support.tables import mixed_records


def fill(server, folder):
    client, expected = (
        server.start().client,
        {"rows": [row | {"price": "$2.50"} for row in mixed_records(9, 12)]},
    )
    extras = {
        "forest": {"algorithm": "forest", "hyperparameters": {"n_estimators": 3}},
        "boosting": {
            "algorithm": "boosting",
            "hyperparameters": {"n_estimators": 2, "class_weight": "balanced"},
        },
        "linear": {"algorithm": "tree", "hyperparameters": {"leaf_model": "linear"}},
        "additive": {"algorithm": "additive", "hyperparameters": {"leaf_budget": 12}},
        "numbers": {},
        "classes": {"costs": {"low": {"high": 4}}},
    }
    ordered = {"price": [f"${number}.50" for number in range(7)]}
    extras["linear"] |= {"ordered": ordered}
    for alias, extra in extras.items():
        table = mixed_records(0, 150, regression=alias in ("numbers", "linear"))
        table = [row | {"price": f"${number % 7}.50"} for number, row in enumerate(table)]
        model = client.train(data=table, target="y", missing_values=[5], description="Für", **extra)
        for name in {alias} if "algorithm" in extra else {"classes", alias}:
            client.put(f"/aliases/{name}", json={"model_id": model["id"]})
        if "algorithm" in extra:
            (folder / f"{alias}.json").write_bytes(client.export(model, "json").content)
        answer = client.predict(model, data=expected["rows"])
        kept = {key: answer[key] for key in ("predictions", "probabilities") if key in answer}
        expected[alias] = {"answer": kept, "score": model["score"]}
    X, y = reviews()
    words = X.join(salaries(len(X))[0]).assign(y=salaries(len(X))[1] + 50 * (y == "unhappy"))
    rows = words.to_dict("records")
    worded = client.train(
        data=rows, target="y", algorithm="boosting", hyperparameters={"n_estimators": 5}
    )
    client.put("/aliases/words", json={"model_id": worded["id"]})
    (folder / "words.json").write_bytes(client.export(worded, "json").content)
    for row, more in zip(expected["rows"], rows, strict=False):
        row |= {name: more[name] for name in ("review", "title")}
    answer = client.predict(worded, data=expected["rows"])
    expected["words"] = {"answer": {"predictions": answer["predictions"]}, "score": worded["score"]}
    expected["counted_rows"] = len(expected["rows"])
    keyed = [row | {"case": place} for place, row in enumerate(table)]
    client.predict("classes", "?key=case", data=keyed)
    client.post("/models/classes/outcomes", json={"data": keyed[:100], "key": "case"})
    client.put("/aliases/commented", json={"model_id": model["id"], "comment": "Für"})
    expected["live_accuracy"] = client.read("/models/classes/outcomes")["score"]["score"]
    (folder / "model.json").write_bytes(client.export(model, "json").content)
    server.stop()
    server.arguments = ("serve", "--no-worker")
    expected["queued"] = server.start().client.submit(
        data=table, target="y", test={"data": table}, group="count"
    )
    server.stop()
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    fixture = Path(__file__).parents[1] / "fixtures" / sys.argv[1]
    fixture.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        fill(Process(scratch / "log", data_dir=scratch / "data"), fixture)
        run_command("backup", scratch / "copy", data_dir=scratch / "data").check_returncode()
        (fixture / "cartserve.db.gz").write_bytes(gzip.compress((scratch / "copy").read_bytes()))
