"""Read the few fields of a request that changes something stored."""

from cartserve.data.fields import validated
from cartserve.server.schemas.about import AliasTarget, Naming
from cartserve.server.tasks.work import Facts, Work


def read_alias_target(work: Work) -> Facts:
    return validated(AliasTarget, work.upload.fields).model_dump()


def read_naming(work: Work) -> Facts:
    """Only the fields that were sent."""
    return validated(Naming, work.upload.fields).model_dump(exclude_unset=True)
