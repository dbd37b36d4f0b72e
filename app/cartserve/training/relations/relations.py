"""What was found of the way that rows belong together, and how to say it."""

from dataclasses import dataclass, field

from cartserve.basics.arrays import Floats
from cartserve.errors import listed, quoted
from cartserve.model.schema import Schema
from cartserve.reports.score import Check, Score
from cartserve.reports.warnings import ReportedWarning, WarningCode

_SWITCH = "If the rows are independent, set `independent_rows`."


@dataclass(eq=False)
class Relations:
    is_frequency_table: bool = False
    n_copies: int = 0
    serial_columns: list[str] = field(default_factory=list)
    """The features in which the copies differ."""
    oversampling: Floats | None = None
    """The class weights that would undo it."""
    undid_oversampling: bool = False
    date: str | None = None
    """A date that is treated as a named `time` is, since that clearly helps on later rows."""

    def split_reason(self, schema: Schema, chosen: Check, checks: list[Check]) -> str:
        """Say what the score holds for, and what else was tried."""
        reasons = [_what_it_holds_for(chosen, schema)]
        if chosen.split == "time" and (schema.time or self.date) and schema.group is not None:
            reasons.append(f"They are of {quoted(schema.group)} values that were not learned from.")
        if self.n_copies:
            reasons.append("Copies of a row stay together.")
        if self.is_frequency_table:
            reasons.append("Each row stands for as many rows as its weight counts.")
        if schema.independent_rows and chosen.split == "random":
            reasons.append("The rows were declared independent, so nothing else was tried.")
        elif easy := [
            _name_of(each)
            for each in checks
            if each.measured_with == "quick_tree" and not each.harder
        ]:
            reasons.append(f"A quick tree found no clear drop for {' or '.join(easy)}.")
        elif chosen.split == "random":
            reasons.append(
                "No other split was tried. If rows share a subject or run in time, name the "
                "`group` or the `time`."
            )
        return " ".join(reasons)

    def warnings(self, schema: Schema) -> list[ReportedWarning]:
        """Give those about the findings that change the model."""
        warnings = []
        if self.date is not None:
            message = (
                f"Later rows by {quoted(self.date)} are harder to predict than random ones, so it "
                f"is taken as the `time`, and the model is chosen for later rows. {_SWITCH}"
            )
            warnings.append(
                ReportedWarning(code=WarningCode.TIME_ORDER, column=self.date, message=message)
            )
        if self.n_copies:
            but = f" but {listed(self.serial_columns)}" if self.serial_columns else ""
            message = (
                f"{self.n_copies:,} rows repeat another row in the target and in every "
                f"feature{but}. Rare rows are among them, so they may be copies, and stay together "
                f"when rows are held out. {_SWITCH}"
            )
            warnings.append(ReportedWarning(code=WarningCode.COPIED_ROWS, message=message))
        if self.oversampling is not None:
            weighted = zip(schema.classes or [], self.oversampling, strict=True)
            labels = listed(label for label, weight in weighted if weight != 1)
            message = f"The class {labels} is oversampled, and is weighted back down in the score"
            if self.undid_oversampling:
                message += " and in the tree. To favour a class, set `class_weight`"
            warnings.append(
                ReportedWarning(
                    code=WarningCode.OVERSAMPLED, column=schema.target.name, message=f"{message}."
                )
            )
        return warnings


def harder_split_warning(score: Score, given: list[ReportedWarning]) -> list[ReportedWarning]:
    """Warn where the score is that of a split which no warning has named yet."""
    checks = score.checks or []
    chosen = next((each for each in checks if each.chosen), None)
    if chosen is None or not chosen.harder:
        return []
    code = WarningCode.GROUPED_ROWS if chosen.split == "group" else WarningCode.TIME_ORDER
    if any((each.code, each.column) == (code, chosen.column) for each in given):
        return []
    metric = "R²" if score.metric == "r2" else "Accuracy"
    message = (
        f"{metric} is {checks[0].score:.3f} on rows that are held out at random, and "
        f"{chosen.score:.3f} for {_name_of(chosen)}. The score is the more careful one. {_SWITCH}"
    )
    return [ReportedWarning(code=code, column=chosen.column, message=message)]


def _name_of(check: Check) -> str:
    if check.split == "group":
        return f"new values of {quoted(check.column)}"
    return "later rows " + (
        "in the table's own order" if check.column is None else f"by {quoted(check.column)}"
    )


def _what_it_holds_for(check: Check, schema: Schema) -> str:
    if check.split == "random" or (check.split == "group" and check.column is None):
        return "Rows are held out at random, so the score holds for new rows that are like these."
    how = (
        "All rows of a value are held out together."
        if check.split == "group"
        else "Each of several periods is predicted from the rows before it."
    )
    why = " They are harder to predict than random rows." if check.harder else ""
    return f"The score holds for {_name_of(check)}.{why} {how}"
