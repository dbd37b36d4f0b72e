"""A query parameter that a route does not know is refused, since ignoring it would mislead."""

from fastapi import Depends, Request

from cartserve.errors import BadInput, listed, quoted


async def _refuse_unknown_parameters(request: Request) -> None:
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            takes = f"only {listed(known)}" if known else "none"
            body = " Options go in the body." if request.method == "POST" else ""
            raise BadInput(
                f"The query parameter {quoted(name)} is unknown. This route takes {takes}.{body}",
                field=name[:80],
            )


KNOWN_QUERY_ONLY = [Depends(_refuse_unknown_parameters)]
"""The `dependencies` of a router."""
