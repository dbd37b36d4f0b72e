"""A model that the service holds."""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import IO, Any
from urllib.parse import quote, urlencode

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_dtype
from cartserve.client.connection import Connection
from cartserve.client.forms import as_source, table_body
from cartserve.errors import BadInput, listed, warn_of
from cartserve.reports.warnings import WARNINGS_HEADER


def model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"


def _query(**fields: Any) -> str:
    given = {name: value for name, value in fields.items() if value is not None}
    return urlencode(
        {
            name: str(value).lower() if isinstance(value, bool | np.bool_) else value
            for name, value in given.items()
        }
    )


def _take_accounting(options: dict[str, Any]) -> dict[str, Any]:
    """Move those out of `options` that go in a prediction's query."""
    return {name: options.pop(name, None) for name in ("key", "count")}


def _listed_shares(quantiles: Sequence[float]) -> str:
    return ",".join(map(str, np.ravel(quantiles).tolist()))


class RemoteModel:
    """It stays with one model, even if the alias that it was found by moves on.

    `info` is what `GET /models/{id}` gave. A `table` is a frame, an array, records or the path of
    a file, and `options` are the service's reading options. Whatever predicts also takes `key`, the
    column to keep the answers under, and `count=False` for a trial.
    """

    def __init__(self, connection: Connection, info: dict[str, Any], name: str = "") -> None:
        self._connection, self.info = connection, info
        self.id: str = info["id"]
        self._path, self._path_as_named = model_path(self.id), model_path(name or self.id)

    def __repr__(self) -> str:
        return f"<cartserve model {self.id} of {self.info['target']!r}>"

    @property
    def classes_(self) -> NDArray[Any]:
        """In the order of the columns of `predict_proba`."""
        if self.info["classes"] is None:
            raise AttributeError("A regression model has no classes.")
        return np.array(self.info["classes"], dtype=self._label_dtype)

    def predict(self, table: Any, **options: Any) -> NDArray[Any]:
        predictions = self._predict(table, options)["predictions"]
        return np.array(predictions, dtype=self._label_dtype)

    def predict_proba(self, table: Any, **options: Any) -> Floats:
        """Shape (n_rows, len(classes_))."""
        if self.info["classes"] is None:
            raise BadInput("A regression model has no probabilities.")
        return np.array(self._predict(table, options)["probabilities"], dtype=np.float64)

    def predict_interval(self, table: Any, coverage: float = 0.9, **options: Any) -> Floats:
        """Shape (n_rows, 2)."""
        return np.array(self._predict(table, options, interval=coverage)["intervals"])

    def predict_quantiles(self, table: Any, quantiles: Sequence[float], **options: Any) -> Floats:
        """Shape (n_rows, len(quantiles))."""
        shares = _listed_shares(quantiles)
        return np.array(self._predict(table, options, quantiles=shares)["quantiles"])

    def counterfactuals(self, table: Any, wanted: Any, **options: Any) -> list[dict[str, Any]]:
        """It takes `fixed`, `only_up`, `only_down` and `limit` too."""
        return list(self._post("counterfactuals", table, options | {"wanted": wanted})["results"])

    def predict_csv(
        self,
        table: Any,
        explain: bool = False,
        interval: float | None = None,
        on_error: str | None = None,
        *,
        quantiles: Sequence[float] | None = None,
        for_class: Any = None,
        method: str | None = None,
        out: IO[bytes] | None = None,
        **options: Any,
    ) -> bytes:
        """The table's own rows, each with its answer and any warning.

        With a file `out`, they are written to it as they come, and nothing is returned.
        """
        query = _query(
            explain=explain,
            interval=interval,
            quantiles=None if quantiles is None else _listed_shares(quantiles),
            on_error=on_error,
            for_class=for_class,
            method=method,
            **_take_accounting(options),
        )
        path, wants, held = f"{self._path}/predict?{query}", {"Accept": "text/csv"}, BytesIO()
        with table_body(as_source(table, self._names_for), options) as parts:
            headers = self._connection.download("POST", path, out or held, headers=wants, **parts)
        warn_of(each["message"] for each in json.loads(headers.get(WARNINGS_HEADER, "[]")))
        return held.getvalue()

    def drift(self, table: Any = None, **options: Any) -> dict[str, Any]:
        """Of a table or, without one, of the rows that the model has answered `since` a day."""
        if table is None:
            path = f"{self._path}/drift?{_query(**options)}"
            return dict(self._connection.request("GET", path).json())
        return self._post("drift", table, options)

    def explain(
        self,
        table: Any,
        for_class: Any = None,
        method: str | None = None,
        raw_scores: bool = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """What each column added to each row's answer and, in a single tree, its path."""
        asked = {"for_class": for_class, "method": method, "raw_scores": raw_scores}
        return list(self._predict(table, options, explain=True, **asked)["explanations"])

    def dependence(
        self, column: str, for_class: Any = None, part: str | None = None
    ) -> dict[str, Any]:
        """The mean prediction at each value of a column."""
        query = _query(column=column, for_class=for_class, part=part)
        return dict(self._connection.request("GET", f"{self._path}/dependence?{query}").json())

    @property
    def held_out_importances_(self) -> Floats | None:
        """In the order of `info["features"]`. It is None if no rows were held out."""
        shares = [feature["held_out_importance"] for feature in self.info["features"]]
        return None if None in shares else np.array(shares)

    def score(self, table: Any = None, **options: Any) -> dict[str, Any]:
        """The score from training, or that on a table which has the target's column."""
        if table is None:
            return dict(self._connection.request("GET", f"{self._path}/score").json())
        return self._post("score", table, options)

    def compare(self, other: "RemoteModel | str", table: Any, **options: Any) -> dict[str, Any]:
        """Compare it with another model, id or alias. With labels, `difference` has the verdict."""
        name = other if isinstance(other, str) else other.id
        return self._post(f"compare/{quote(name, safe='')}", table, options)

    def outcomes(self, table: Any = None, key: str | None = None, **options: Any) -> dict[str, Any]:
        """Post a table of labels with their `key` column or, without one, give the live score.

        If this model was found by an alias, they reach every model that answered under that.
        """
        if table is not None:
            return self._post("outcomes", table, options | {"key": key}, self._path_as_named)
        report = self._connection.request(
            "GET", f"{self._path}/outcomes?{_query(key=key, **options)}"
        ).json()
        warn_of(warning["message"] for warning in report["warnings"])
        return dict(report)

    def find_key(self, key: Any) -> list[dict[str, Any]]:
        """Give what is kept under a key, by each model that its outcome would reach."""
        return list(self._connection.request("GET", self._path_of_key(key)).json()["items"])

    def delete_key(self, key: Any) -> None:
        """Delete a key with its answer and its outcome, in each of those models."""
        self._connection.request("DELETE", self._path_of_key(key))

    def export(self, format: str = "json", **query: str | float) -> str | bytes:  # noqa: A002
        """Text, but bytes for `onnx`. It takes the same keywords as an estimator's `export`."""
        query |= {"format": format}
        response = self._connection.request("GET", f"{self._path}/export", params=query)
        return response.content if format == "onnx" else response.text

    @property
    def _label_dtype(self) -> type:
        return label_dtype(self.info["classes"] or [0.0])

    def _path_of_key(self, key: Any) -> str:
        # Dots are escaped too, or the key `..` would be a step in the path.
        return f"{self._path_as_named}/keys/{quote(str(key), safe='').replace('.', '%2E')}"

    def _predict(self, table: Any, options: dict[str, Any], **query: Any) -> dict[str, Any]:
        return self._post(f"predict?{_query(**query, **_take_accounting(options))}", table, options)

    def _post(
        self, route: str, table: Any, options: dict[str, Any], path: str = ""
    ) -> dict[str, Any]:
        with table_body(as_source(table, self._names_for), options) as parts:
            answer = self._connection.request(
                "POST", f"{path or self._path}/{route}", **parts
            ).json()
        warn_of(warning["message"] for warning in answer["warnings"])
        return dict(answer)

    def _names_for(self, width: int) -> list[str]:
        names = [feature["name"] for feature in self.info["features"]]
        if width != len(names):
            raise BadInput(
                f"Each row has {width} values, but the model has {len(names)} features: "
                f"{listed(names)}. Send them in that order, or as a frame."
            )
        return names
