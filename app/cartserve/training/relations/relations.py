"""What was found of the way that rows belong together, where that changes the model."""

from dataclasses import dataclass, field

from cartserve.basics.arrays import Floats
from cartserve.errors import listed, quoted
from cartserve.model.schema import Schema
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.training.evaluation.use_wording import IF_INDEPENDENT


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

    def reasons(self) -> list[str]:
        """Say how these findings bear on the score."""
        reasons = ["Copies of a row stay together."] if self.n_copies else []
        if self.is_frequency_table:
            reasons.append("Each row stands for as many rows as its weight counts.")
        return reasons

    def warnings(self, schema: Schema) -> list[ReportedWarning]:
        """Tell of each finding."""
        warnings = []
        if self.date is not None:
            message = (
                f"Later rows by {quoted(self.date)} are harder to predict than random ones, and a "
                "model that is chosen for them does clearly better. So it is taken as the `time`. "
                f"{IF_INDEPENDENT}"
            )
            warnings.append(
                ReportedWarning(code=WarningCode.TIME_ORDER, column=self.date, message=message)
            )
        if self.n_copies:
            but = f" but {listed(self.serial_columns)}" if self.serial_columns else ""
            message = (
                f"{self.n_copies:,} rows repeat another row in the target and in every "
                f"feature{but}. Rare rows are among them, so they may be copies, and stay together "
                f"when rows are held out. {IF_INDEPENDENT}"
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
