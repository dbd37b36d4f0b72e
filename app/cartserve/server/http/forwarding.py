"""Behind a proxy: the address at which the caller sees the service.

These headers need no trust. They change only the links in the answer to whoever sent them.
"""

import re
from collections.abc import Mapping

from fastapi import Request
from starlette.types import Scope

from cartserve.server.http.routing import header
from cartserve.server.settings import PREFIX_FORM

_PREFIX = re.compile(PREFIX_FORM.encode())
_HOST = re.compile(r"[\w.:\[\]-]+", re.ASCII)


def follow_proxy(scope: Scope, headers: Mapping[bytes, bytes], root_path: str) -> str:
    """Returns the route's own path, which is also kept as `route_path`.

    A proxy that sends `X-Forwarded-Prefix` has removed it. One with `root_path` may have or not.
    """
    path: str = scope["path"]
    if root_path and (path == root_path or path.startswith(f"{root_path}/")):
        path = path.removeprefix(root_path) or "/"
    elif (sent := headers.get(b"x-forwarded-prefix")) and _PREFIX.fullmatch(sent):
        root_path = sent.decode().rstrip("/")
    if root_path:
        scope["root_path"], scope["path"] = root_path, root_path + path
    if headers.get(b"x-forwarded-proto", b"").startswith(b"https"):
        scope["scheme"] = "https"
    scope["route_path"] = path
    return path


def public_path(request: Request, path: str) -> str:
    return f"{request.scope['root_path']}{path}"


def public_url(request: Request, path: str) -> str:
    sent = _HOST.match(header(request, b"x-forwarded-host"))
    host = sent[0] if sent else request.url.netloc
    return f"{request.url.scheme}://{host}{public_path(request, path)}"
