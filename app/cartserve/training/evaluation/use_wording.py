"""Say which use a score holds for, and how the model does at the others."""

from cartserve.errors import quoted
from cartserve.model.schema import Schema
from cartserve.reports.score import Check, Score
from cartserve.reports.warnings import ReportedWarning, WarningCode

IF_INDEPENDENT = "If the rows are independent, set `independent_rows`."
MEASURES = {"accuracy": "accuracy", "r2": "R²", "d2": "D²"}


def split_reason(score: Score, schema: Schema, of_rows: list[str]) -> str:
    """Say what the score holds for, then the sentences `of_rows`, and then what else was tried."""
    checks, chosen = score.checks or [], score.chosen_check
    assert chosen is not None
    reasons = [_what_it_holds_for(chosen)]
    if chosen.split == "time" and schema.group is not None:
        reasons.append(f"They are of {quoted(schema.group)} values that were not learned from.")
    reasons += of_rows
    others = [each for each in checks[1:] if not each.chosen and each.measured_with == "model"]
    reasons += [_compared(score, each, chosen) for each in others if each.harder]
    easy = [_name_of(each) for each in checks if each.measured_with != "model" and not each.harder]
    if schema.independent_rows and chosen.split == "random":
        reasons.append("The rows were declared independent, so nothing else was tried.")
    elif easy:
        reasons.append(f"A quick tree found no clear drop for {' or '.join(easy)}.")
    elif len(checks) == 1:
        reasons.append(
            "No other split was tried. If rows share a subject or run in time, name the "
            "`group` or the `time`."
        )
    return " ".join(reasons)


def harder_split_warning(score: Score, given: list[ReportedWarning]) -> list[ReportedWarning]:
    """Warn where the score is that of a split which no warning has named yet."""
    checks, chosen = score.checks or [], score.chosen_check
    if chosen is None or not chosen.harder:
        return []
    code = WarningCode.GROUPED_ROWS if chosen.split == "group" else WarningCode.TIME_ORDER
    if any((each.code, each.column) == (code, chosen.column) for each in given):
        return []
    measure, hard, easy = _telling_figures(score, chosen, checks[0])
    message = (
        f"The {measure} is {easy:.3f} for {_easier_than(chosen)}, and {hard:.3f} for "
        f"{_name_of(chosen)}. The score is the more careful one. {IF_INDEPENDENT}"
    )
    if chosen.split == "group":
        message += " If the rows to come are of new values, name that column as the `group`."
    return [ReportedWarning(code=code, column=chosen.column, message=message)]


def identifier_warnings(names: list[str], given: list[ReportedWarning]) -> list[ReportedWarning]:
    """Warn of the identifiers that a model splits on, unless a warning tells of their groups."""
    told = {each.column for each in given if each.code == WarningCode.GROUPED_ROWS}
    return [
        ReportedWarning(
            code=WarningCode.USES_IDENTIFIER,
            column=name,
            message=f"The model splits on {quoted(name)}, which looks like an identifier. That "
            "helps only with its known values. If the rows to come are of new ones, name it as "
            "the `group`.",
        )
        for name in names
        if name not in told
    ]


def easier_use(score: Score) -> str | None:
    """Say so if the score's use is beyond the model, but rows like the training rows are not."""
    checks, chosen = score.checks or [], score.chosen_check
    if chosen is None or (chosen.column is None and chosen.split != "time"):
        return None
    measure, hard, easy = _telling_figures(score, chosen, checks[0])
    if easy <= hard or (score.metric == "r2" and checks[0].interval[0] <= 0):
        return None
    return (
        f"That holds for {_name_of(chosen)}. For {_easier_than(chosen)} the model does better: "
        f"its {measure} is {easy:.3f} there, against {hard:.3f}."
    )


def importance_note(measured: Check, chosen: Check) -> str | None:
    """Say which rows the held-out importances are `measured` on, where that is not plain."""
    opening = "Held-out importances are measured on"
    if measured.column is None:
        is_plain = not chosen.harder
        return None if is_plain else f"{opening} {_easier_than(chosen)}, unlike the score."
    if measured.split == "time":
        return (
            f"{opening} {_name_of(measured)}. Those all lie past the training rows, so that column "
            "gets about 0, however much the model splits on it."
        )
    return (
        f"{opening} {_name_of(measured)}. A column that only tells the known ones apart gets "
        "about 0, however much the model splits on it."
    )


def _telling_figures(score: Score, one: Check, other: Check) -> tuple[str, float, float]:
    """Give the measure in which two checks differ most. A rare class hardly moves accuracy."""
    figures = [(MEASURES[score.metric], one.score, other.score)]
    if one.roc_auc is not None and other.roc_auc is not None:
        figures.append(("ROC AUC", one.roc_auc, other.roc_auc))
    return max(figures, key=lambda each: abs(each[1] - each[2]))


def _compared(score: Score, other: Check, chosen: Check) -> str:
    measure, own, of_chosen = _telling_figures(score, other, chosen)
    return f"For {_name_of(other)}, the {measure} is {own:.3f} rather than {of_chosen:.3f}."


def _name_of(check: Check) -> str:
    if check.split == "group":
        return f"new values of {quoted(check.column)}"
    return "later rows " + (
        "in the table's own order" if check.column is None else f"by {quoted(check.column)}"
    )


def _easier_than(check: Check) -> str:
    """Name the rows that random folds stand for, as against this check's."""
    if check.split == "group":
        return f"more rows of the known values of {quoted(check.column)}"
    return "rows of the training period"


def _what_it_holds_for(check: Check) -> str:
    if check.split == "random" or (check.split == "group" and check.column is None):
        return "Rows are held out at random, so the score holds for new rows that are like these."
    how = (
        "All rows of a value are held out together."
        if check.split == "group"
        else "Each of several periods is predicted from the rows before it."
    )
    why = " They are harder to predict than random rows." if check.harder else ""
    return f"The score holds for {_name_of(check)}.{why} {how}"
