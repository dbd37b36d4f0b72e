"""Labels that look mistyped: a number far out, or a class that hardly any row has."""

import re

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.data.table import Column
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.errors import nearest, quoted
from cartserve.model.schema import Feature
from cartserve.reports.warnings import ReportedWarning, WarningCode

_MOST_NAMED = 10
_LARGEST_SHARE_OF_ROWS = 0.05
_TIMES_AS_COMMON = 20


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
    rows = label.table_rows(found)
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


def rare_class_warnings(target: Feature, codes: Floats) -> list[ReportedWarning]:
    """Name each class of one row, and each rare one that is spelled like a common one."""
    counts = np.bincount(codes.astype(np.int64), minlength=len(target.categories))
    warnings = []
    for code in np.flatnonzero(_TIMES_AS_COMMON * counts <= counts.max())[: 10 * _MOST_NAMED]:
        label, count = target.categories[code], counts[code]
        common = [target.categories[i] for i in np.flatnonzero(counts >= _TIMES_AS_COMMON * count)]
        meant = next((each for each in common if _letters(each) == _letters(label)), None)
        if count == 1 or (count and meant):
            meant = meant or nearest(label, common)
            hint = f"If it is a slip{f' for {quoted(meant)}' if meant else ''}, correct it."
            message = (
                f"In {quoted(target.name)}, the class {quoted(label)} has only "
                f"{'one row' if count == 1 else f'{count:,} rows'}. {hint}"
            )
            warnings.append(
                ReportedWarning(code=WarningCode.RARE_CLASS, column=target.name, message=message)
            )
    return warnings[:_MOST_NAMED]


def _letters(label: str) -> str:
    """Give it without spaces and stops. A grade's + or - stays, as does a number's point."""
    return re.sub(r"""[\s_,;:!?'"]|\.(?![0-9])""", "", label.casefold())
