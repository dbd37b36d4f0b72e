"""A model's document for the file: one HTML page that needs no network and runs no script."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined, Template

from cartserve import __version__
from cartserve.basics.labels import label_text
from cartserve.explain.partial_dependence import PartialDependence, partial_dependence
from cartserve.explain.wording import bound_text
from cartserve.exports.charts import Axis, line_chart
from cartserve.exports.labels import one_line
from cartserve.exports.rule_table import as_texts
from cartserve.exports.scorecard import as_drawing
from cartserve.exports.text import as_rules
from cartserve.model.model import Model
from cartserve.model.schema import Feature
from cartserve.model.tree_view import TreeView
from cartserve.reports.live import ServiceRecord
from cartserve.reports.score import Score

_MOST_LINES, _MOST_COLUMNS, _MOST_PLOTS, _MOST_LEVELS = 2_000, 200, 8, 15
_FEWEST_ROWS_IN_A_BIN = 5
_NOT_ASKED = {"name", "description", "source", "fingerprint", "request_note"}


class _Column(NamedTuple):
    feature: Feature
    gain: float
    held_out: list[float] | None
    """Its importance, and that one's interval."""


class _Plot(NamedTuple):
    dependence: PartialDependence
    chart: str | None
    """None for levels, which are listed."""


def as_report(model: Model, about: Mapping[str, Any], record: ServiceRecord | None) -> str:
    """`about` has the fields of an `About`. Only the service has a `record`."""
    columns = _ranked_columns(model)
    plotted = [each.feature for each in columns if each.gain][:_MOST_PLOTS]
    asked = about.get("request") or {name: about[name] for name in about.keys() - _NOT_ASKED}
    return _template().render(
        model=model,
        schema=model.schema,
        score=model.report.score,
        about=about,
        record=record,
        asked=_settings(asked),
        used=_settings(model.report.hyperparameters.model_dump(exclude_none=True)),
        columns=columns[:_MOST_COLUMNS],
        plots=[_plot(model, feature) for feature in plotted],
        made=f"cartserve {__version__} on {datetime.now(UTC):%Y-%m-%d}",
        most_lines=_MOST_LINES,
        most_levels=_MOST_LEVELS,
        **_readable_form(model),
    )


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "label": lambda value: one_line(label_text(value)),
        "count": lambda number: f"{round(number):,}",
        "figure": _figure_text,
        "share": _share_text,
        "bound": lambda value, feature: bound_text(feature, value),
        "calibration_chart": _calibration_chart,
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))


def _figure_text(number: float, digits: int = 4) -> str:
    """With so many digits, but with all of those before the point."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number + 0.0:,.{digits}g}"


def _share_text(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    is_near_an_end = 1e-12 < min(abs(share), abs(1 - share)) < 0.0005
    return f"{100 * share:.{2 if abs(share) < 0.5 else 7}g}%" if is_near_an_end else f"{share:z.1%}"


def _settings(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    flat = {**fields, **(fields.get("hyperparameters") or {})}
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in sorted(flat.items())
        if name != "hyperparameters" and value is not None
    ]


def _ranked_columns(model: Model) -> list[_Column]:
    """The most important first."""
    found = model.report.held_out_importances
    columns = [
        _Column(feature, gain, [found[place].share, *found[place].interval] if found else None)
        for place, (feature, gain) in enumerate(
            zip(model.schema.features, model.importances().tolist(), strict=True)
        )
    ]
    return sorted(columns, key=lambda each: (not each.gain, -(each.held_out or [each.gain])[0]))


def _readable_form(model: Model) -> dict[str, Any]:
    """The card or the table of rules, if the model has one that a person could read through."""
    form: dict[str, Any] = {"card": None, "rules": None}
    if model.size.leaves > _MOST_LINES:
        return form
    if model.algorithm == "additive":
        return form | {"card": as_drawing(model)}
    if not model.is_single_tree:
        return form
    if (view := TreeView.of(model)).observed is None:
        lines = as_rules(view).splitlines()
        return form | {"rules": ([("Rule", False)], [[line] for line in lines])}
    return form | {"rules": as_texts(view)}


def _plot(model: Model, feature: Feature) -> _Plot:
    dependence = partial_dependence(model, feature.name)
    values, predictions = dependence["values"], dependence["predictions"]
    if feature.is_read_as_text or len(values) < 2:
        return _Plot(dependence, None)
    if feature.type == "number":
        across = Axis(feature.name, list(map(float, values)), _tick_text)
    else:
        day = "1970-01-01T" * feature.time_only
        seconds = (
            np.array([f"{day}{each}" for each in values], "datetime64[s]").astype(float).tolist()
        )
        ends = {seconds[place]: str(values[place])[:10] for place in (0, -1)}
        across = Axis(feature.name, seconds, ends.__getitem__, list(ends))
    up = Axis(model.schema.target.name, predictions, _tick_text)
    if (label := dependence["class"]) is not None:
        up = Axis(f"probability of {label_text(label)}", predictions, _tick_share)
    return _Plot(dependence, line_chart(across, up))


def _calibration_chart(score: Score) -> str | None:
    bins = [each for each in score.calibration or [] if each.rows >= _FEWEST_ROWS_IN_A_BIN]
    pairs = [(each.predicted, each.observed) for each in bins]
    pairs += [(each.predicted, each.actual) for each in score.answer_bins or []]
    if len(pairs) < 2:
        return None
    (predicted, observed), text_of = zip(*pairs, strict=True), _tick_share if bins else _tick_text
    axes = Axis("predicted", predicted, text_of), Axis("observed", observed, text_of)
    return line_chart(*axes, has_diagonal=True)


def _tick_text(number: float) -> str:
    """Short enough to stand beside the next. Nine digits leave out only the noise of a double."""
    for unit, mark in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if 10 * unit <= abs(number) < 1e15:
            return f"{number / unit:.9g}{mark}"
    return f"{number + 0.0:.9g}"


def _tick_share(share: float) -> str:
    return f"{100 * share + 0.0:.9g}%"
