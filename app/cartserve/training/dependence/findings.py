"""What was found of the way that rows belong together, and how to say it."""

from dataclasses import dataclass

from cartserve.basics.arrays import Floats
from cartserve.errors import listed, quoted
from cartserve.model.schema import Schema
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.training.dependence.time_order import TimeOrder

_SWITCH = "If the rows are independent, set `independent_rows`."


@dataclass(eq=False)
class Findings:
    is_frequency_table: bool = False
    n_copies: int = 0
    oversampling: Floats | None = None
    """The class weights that would undo it."""
    undid_oversampling: bool = False
    time_order: TimeOrder | None = None

    def split_reason(self, schema: Schema) -> str:
        reasons = []
        if self.time_order is not None:
            name = quoted(self.time_order.feature_name)
            reasons.append(
                f"Later rows by {name} are held out, since they score worse than others."
            )
        elif schema.time is not None:
            reasons.append(f"Later rows by {quoted(schema.time)} are held out, as asked.")
        if schema.group is not None:
            reasons.append(f"Rows with the same {quoted(schema.group)} stay together.")
        if self.n_copies:
            reasons.append("Copies of a row stay together.")
        if not reasons and schema.independent_rows:
            reasons.append("Rows are held out at random, since they were declared independent.")
        elif not reasons:
            reasons.append("Rows are held out at random: no copies, groups or drift were found.")
        if self.is_frequency_table:
            reasons.append("Each row stands for as many rows as its weight counts.")
        return " ".join(reasons)

    def warnings(self, schema: Schema) -> list[ReportedWarning]:
        warnings = []
        if self.n_copies:
            message = (
                f"{self.n_copies:,} rows repeat another row, beyond what chance explains. Copies "
                f"stay together when the tree is chosen and scored. {_SWITCH}"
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
        if (order := self.time_order) is not None:
            message = (
                f"A quick tree's {order.metric} is {order.on_random_rows:.3f} on random rows, but "
                f"{order.on_later_rows:.3f} on the latest by {quoted(order.feature_name)}. So the "
                f"tree is chosen and scored on later rows. {_SWITCH}"
            )
            warnings.append(
                ReportedWarning(
                    code=WarningCode.TIME_ORDER, column=order.feature_name, message=message
                )
            )
        return warnings
