"""The requests and responses for outcomes and their keys."""

from pydantic import BaseModel, Field

from cartserve.basics.labels import Label
from cartserve.data.options import ReadOptions
from cartserve.reports.warnings import ReportedWarning


class OutcomeOptions(ReadOptions):
    key: str = Field(description="The column of the keys that the answers were kept under.")
    target: str | None = Field(None, description="The label column, if it has another name here.")
    new_classes: list[Label] | None = Field(
        None, description="Real classes that the model lacks. Their rows count as wrong."
    )


class TakenOutcomes(BaseModel):
    model_ids: list[str] = Field(description="The models that they reached.")
    received: int = Field(description="The different keys that came with a label.")
    matched: int = Field(description="Those that one of the models had answered.")
    corrected: int = Field(description="Those of them that had another outcome before.")
    unknown: int = Field(description="Those that none had answered.")
    warnings: list[ReportedWarning]


class KeptKey(BaseModel):
    """All that one model keeps under a key."""

    model_id: str
    day: str = Field(description="Of the answer or, if there is none, of the outcome. In UTC.")
    answer: list[float] | None = Field(
        description="The probabilities, or the prediction and the ends of its 90% interval."
    )
    outcome: str | None
    weight: float | None


class KeptKeys(BaseModel):
    items: list[KeptKey]
