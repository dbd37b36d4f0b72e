"""Lay out MLServer's models in a folder that holds numeric.csv and mixed.csv."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import joblib
import lightgbm
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

folder = Path(sys.argv[1])
for name in ("numeric", "mixed"):
    X = pd.read_csv(folder / f"{name}.csv")
    y, model = X.pop("y"), DecisionTreeClassifier(max_depth=8, random_state=0)
    if name == "mixed":
        texts = [column for column in X if column.startswith("kind")]
        encoder = OneHotEncoder(handle_unknown="ignore"), texts
        model = make_pipeline(make_column_transformer(encoder, remainder="passthrough"), model)
    (folder / name).mkdir()
    joblib.dump(
        model.fit(X if name == "mixed" else X.to_numpy(), y), folder / name / "model.joblib"
    )
    settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / name / "model-settings.json").write_text(json.dumps(settings))

X = pd.read_csv(folder / "numeric.csv")
y, settings = X.pop("y"), {"name": "boosted", "implementation": "mlserver_lightgbm.LightGBMModel"}
booster = lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(X.to_numpy(), y).booster_
(folder / "boosted").mkdir()
booster.save_model(folder / "boosted" / "model.bst")
(folder / "boosted" / "model-settings.json").write_text(json.dumps(settings))
print(json.dumps(version("mlserver")))
