"""One line on standard error that follows a job."""

import sys
import time
from typing import Any, Self

_BAR_WIDTH = 20


class ProgressLine:
    def __init__(self, shown: bool) -> None:
        self._shown, self._started, self._width = shown, time.monotonic(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(file=sys.stderr)

    def show(self, info: dict[str, Any]) -> None:
        if self._shown:
            seconds = time.monotonic() - self._started
            bar = ("#" * int(info["progress"] * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
            # A line that wraps cannot be written over, so the bar makes way for the reason.
            lead = "(compiling kernels, once)" if info.get("waiting_for") else f"[{bar}]"
            text = f"{lead} {info['id']}: {info['status']}, {info['progress']:.0%}, {seconds:.0f} s"
            self._width = max(self._width, len(text))
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
