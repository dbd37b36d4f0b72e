"""Requests that are tried again where that is safe, and fail with the server's own words."""

import time
from contextlib import closing, suppress
from typing import IO, Any

import httpx

from cartserve.errors import BadInput, ServerError

_TRY_AGAIN = frozenset({429, 502, 503, 504})
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_CONNECT_SECONDS = 10
_LONGEST_QUOTE = 200


class Connection:
    """Every request must be safe to repeat: a read, a `PUT`, or one with an `Idempotency-Key`."""

    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        self._retries = retries
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
                timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            )
        except httpx.InvalidURL as error:
            raise BadInput(f"The service's address is no URL: {error}.") from None

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        return self._send(method, path, arguments, streams=False)

    def download(self, method: str, path: str, out: IO[bytes], **arguments: Any) -> httpx.Headers:
        """Write the answer as it comes. Once it has begun, it cannot be tried again."""
        with closing(self._send(method, path, arguments, streams=True)) as response:
            try:
                out.writelines(response.iter_bytes())
            except httpx.TransportError as error:
                raise ServerError(f"The answer was cut short: {error}") from error
        return response.headers

    def _send(
        self, method: str, path: str, arguments: dict[str, Any], streams: bool
    ) -> httpx.Response:
        attempt = 0
        while True:
            pause = _FIRST_PAUSE * 2**attempt
            try:
                request = self._http.build_request(method, path, **arguments)
                response = self._http.send(request, stream=streams)
                if not response.is_success:
                    response.read()
            except httpx.TransportError as error:
                # A request that ran out of time may still be keeping the server busy.
                is_hopeless = isinstance(error, httpx.ReadTimeout | httpx.UnsupportedProtocol)
                if is_hopeless or attempt == self._retries:
                    url = self._http.base_url.copy_with(userinfo=b"")
                    raise ServerError(f"No answer from {url}: {error}") from error
            else:
                if response.is_success:
                    return response
                if response.status_code not in _TRY_AGAIN or attempt == self._retries:
                    raise _refusal(response)
                asked = response.headers.get("retry-after", "")
                pause = float(asked) if asked.isdigit() else pause
            time.sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1


def _refusal(response: httpx.Response) -> ServerError:
    """A gateway's error may look like ours, and yet lack any of its fields."""
    error = ServerError(
        f"{response.status_code} {response.reason_phrase}: {response.text[:_LONGEST_QUOTE]}"
    )
    if response.headers.get("content-type") == "application/problem+json":
        with suppress(ValueError, LookupError, AttributeError):
            problem = response.json()
            where = {name: problem.get(name) for name in ("field", "column", "row")}
            error = ServerError(str(problem["detail"]), **where)
    error.status = response.status_code
    return error
