"""Read the few fields of a request that changes something stored."""

from pydantic import BaseModel, ConfigDict, Field

from cartserve.data.fields import validated
from cartserve.server.tasks.about import Naming
from cartserve.server.tasks.work import Facts, Work


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model_id: str = Field(max_length=200)


def read_alias_target(work: Work) -> Facts:
    return validated(AliasTarget, work.upload.fields).model_dump()


def read_naming(work: Work) -> Facts:
    """Only the fields that were sent."""
    return validated(Naming, work.upload.fields).model_dump(exclude_unset=True)
