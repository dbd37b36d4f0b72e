"""What a request to train asks for, with all that it takes from the model that it is `like`."""

from dataclasses import dataclass
from typing import Any

from cartserve.data.fields import validated
from cartserve.data.formats.json_tables import TABLE_FIELDS
from cartserve.data.options import TOPIC_OF_OPTION
from cartserve.data.precedent import NO_PRECEDENT, Precedent
from cartserve.errors import BadInput, NeedsEarlierRequest
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.server.schemas.about import EarlierRequest
from cartserve.server.schemas.training import TrainingOptions
from cartserve.server.tasks.uploads import Upload

_OVERRIDDEN_BY_KEY = ("hyperparameters", "column_types", "case_sensitive", "ordered")
"""Each of their keys is a setting of its own."""
_NOT_KEPT = frozenset({*TABLE_FIELDS, "test", "validation", "like"})
_PRUNED_ON_A_TABLE = "It was pruned on a `validation` table, which is not kept."


@dataclass(frozen=True)
class Asked:
    options: TrainingOptions
    fields: dict[str, Any]
    """As they were sent, now or for the earlier model."""
    note: str | None
    warnings: list[ReportedWarning]
    precedent: Precedent


def read_request(
    upload: Upload, earlier: EarlierRequest | None, other_tables: tuple[str, ...] = ()
) -> Asked:
    """Without `earlier`, a request that names `like` raises `NeedsEarlierRequest`."""
    note = _PRUNED_ON_A_TABLE if upload.has_table("validation") else None
    warnings = []
    if earlier is not None:
        if earlier["fields"].get("skip_rows") and "skip_rows" not in upload.fields:
            warnings.append(_same_rows_skipped(earlier))
        _take_over(earlier, upload)
        if earlier["note"] not in (None, note):
            message = f"Not all that was asked of {earlier['id']} is known. {earlier['note']}"
            warnings.append(ReportedWarning(code=WarningCode.PARTIAL_REQUEST, message=message))
    elif isinstance(name := upload.fields.get("like"), str):
        raise NeedsEarlierRequest(name)
    options = upload.options(TrainingOptions, other_tables)
    precedent = NO_PRECEDENT if earlier is None else _precedent_of(earlier, upload.fields)
    return Asked(options, _settings_in(upload.fields), note, warnings, precedent)


def _precedent_of(earlier: EarlierRequest, fields: dict[str, Any]) -> Precedent:
    """A setting that the request has dropped with null is to be guessed afresh."""
    dropped = {TOPIC_OF_OPTION.get(name) for name, value in fields.items() if value is None}
    findings = map(Finding.model_validate, earlier["findings"])
    return Precedent(
        [Feature(name=name, type=kind) for name, kind in earlier["column_types"].items()],
        [each for each in findings if each.topic not in dropped],
    )


def checked_request(fields: dict[str, Any]) -> dict[str, Any]:
    """The request of an imported model, which anybody may have written."""
    settings = _settings_in(fields)
    try:
        validated(TrainingOptions, settings)
    except BadInput as error:
        raise BadInput(f"In `about.request`, {error.detail}", field="about.request") from None
    return settings


def _same_rows_skipped(earlier: EarlierRequest) -> ReportedWarning:
    """Warn of inherited `skip_rows`, which may name a row that only the earlier file had."""
    message = (
        f"The rows in `skip_rows` were left out because {earlier['id']} left them out of its own "
        "file. Send `skip_rows` again if this file needs that too, or as null to keep all rows."
    )
    return ReportedWarning(code=WarningCode.SAME_ROWS_SKIPPED, message=message)


def _take_over(earlier: EarlierRequest, upload: Upload) -> None:
    sent, taken = upload.fields, dict(earlier["fields"])
    if sent.get("y") is not None:
        taken.pop("target", None)
    elif "target" not in sent:
        taken.setdefault("target", earlier["target"])  # Its labels may have come as `y`.
    fields: dict[str, Any] = taken | sent | {"like": earlier["id"]}
    for name in _OVERRIDDEN_BY_KEY:
        if isinstance(taken.get(name), dict) and isinstance(sent.get(name), dict):
            fields[name] = taken[name] | sent[name]
        if isinstance(fields.get(name), dict):
            fields[name] = _without_nulls(fields[name])
    upload.fields = fields


def _settings_in(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in _without_nulls(fields).items() if name not in _NOT_KEPT}


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
