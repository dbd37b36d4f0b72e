"""A few targets so far out that they decide a squared loss, as a mistyped price does."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.data.table import Column
from cartserve.errors import quoted
from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.reports.warnings import ReportedWarning, WarningCode

_MOST_NAMED = 10
_LARGEST_SHARE_OF_ROWS = 0.05


def extreme_target_warnings(
    label: Column, targets: Floats, weights: Floats | None
) -> list[ReportedWarning]:
    """Names the rows that each hold more squared deviation than all ordinary rows together."""
    deviations = np.abs(targets - np.median(targets))
    if len(targets) < FEWEST_ROWS_TO_TUNE or not deviations.any():
        return []
    losses = np.square(deviations / deviations.max()) * (1 if weights is None else weights)
    n_tried = min(_MOST_NAMED, int(_LARGEST_SHARE_OF_ROWS * len(targets)))
    worst = np.argpartition(losses, -n_tried)[-n_tried:]
    worst = worst[np.argsort(-losses[worst], kind="stable")]
    ordinary = np.delete(losses, worst).sum()
    loss_of_rest = ordinary + np.append(losses[worst][:0:-1].cumsum()[::-1], 0.0)
    swamps = np.flatnonzero((losses[worst] > loss_of_rest) & (loss_of_rest > 0))
    if not len(swamps):
        return []
    found = np.sort(worst[: swamps[-1] + 1])
    rows = (found if label.rows is None else label.rows[found]).tolist()
    where = ", ".join(
        f"{label_text(float(targets[index]))} in row {label.table.row_number(row)}"
        for index, row in zip(found, rows, strict=True)
    )
    message = (
        f"{quoted(label.name)} is {where}. That is {losses[found].sum() / losses.sum():.0%} of "
        "its squared deviation, so it swamps the tree and the score. Correct it if it is a slip."
    )
    return [
        ReportedWarning(
            code=WarningCode.EXTREME_TARGET, column=label.name, rows=rows, message=message
        )
    ]
