"""Read the few fields of a request that changes something stored."""

from cartserve.data.fields import validated
from cartserve.exports.reading import Naming
from cartserve.server.schemas.about import AliasTarget
from cartserve.server.tasks.work import Work


def read_alias_target(work: Work) -> AliasTarget:
    return validated(AliasTarget, work.upload.fields)


def read_naming(work: Work) -> Naming:
    """It keeps apart a field that was left out and one that was sent as null."""
    return validated(Naming, work.upload.fields)
