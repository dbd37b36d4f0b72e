"""What a connection needs beyond Uvicorn's protocol.

What is written in one turn of the event loop is sent together, in its next turn. Uvicorn sends a
response's head and body apart and at once, and under load those system calls cost more than a
prediction does.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LOOKS = 10
_MOST_HELD_BYTES = 1 << 14
"""More is sent at once, so that a slow reader still holds a large response back."""


class Protocol(HttpToolsProtocol):
    """It batches writes, closes a silent or idle connection, and declines to upgrade one."""

    silence_seconds = 60.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _BatchingTransport(transport, self.loop))
        self._has_stirred, self._n_silences, self._n_unsent = False, 0, 0
        self._idle_since: float | None = None
        self._watch = self.loop.call_later(self.silence_seconds / _LOOKS, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._n_silences = 0
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        self._has_stirred, self._idle_since = True, None
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    break
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
            except httptools.HttpParserError:
                break
        self.send_400_response("Invalid HTTP request received.")

    def on_response_complete(self) -> None:
        """Uvicorn would start a timer for each request. The regular look does that job."""
        if self.pipeline or self.transport.is_closing():
            super().on_response_complete()
        else:
            self.flow.resume_reading()
            self._idle_since = self.loop.time()

    def _should_upgrade(self) -> bool:
        """Uvicorn then leaves the request alone, and `data_received` parses it again."""
        return True

    def _head_without_upgrade(self) -> bytes:
        """The parser skips the body of a request that offers another protocol, such as h2c."""
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % pair for pair in self.headers if pair[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        return b"\r\n".join([*lines, b"", b""])

    def _look(self) -> None:
        """Count the time in which it is the client's turn, and it neither sends nor reads."""
        cycle, n_unsent = self.cycle, self.transport.get_write_buffer_size()
        is_due = cycle is None or cycle.more_body or cycle.response_complete
        is_awaited = is_due and not self.flow.read_paused and self._idle_since is None
        is_silent = n_unsent == self._n_unsent if n_unsent else is_awaited and not self._has_stirred
        self._n_silences = self._n_silences + 1 if is_silent else 0
        self._has_stirred, self._n_unsent = False, n_unsent
        if self._n_silences >= _LOOKS:
            self.transport.abort()
            return
        if (
            self._idle_since is not None
            and self.loop.time() - self._idle_since > self.timeout_keep_alive
        ):
            self.transport.close()
        self._watch = self.loop.call_later(self.silence_seconds / _LOOKS, self._look)


class _BatchingTransport:
    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _MOST_HELD_BYTES:
            self._flush()
            self._transport.write(data)
            return
        if not self._held:
            self._loop.call_soon(self._flush)
        self._held += data

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(self._held)
        self._held = b""
