"""What a task is given, and what it gives back.

A task is a function of a `Work` and of keyword arguments that JSON can hold. It writes its output
to `work.out`, returns a value of the type that it declares, and changes nothing else. So it can be
stopped at any moment and run again.
"""

from collections.abc import Sequence
from functools import partial
from typing import IO, Any

from pydantic import BaseModel

from cartserve.data.limits import Limits
from cartserve.server.tasks.bodies import Body
from cartserve.server.tasks.json_output import write_json
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.results import Result, Value
from cartserve.server.tasks.uploads import Upload


class Work:
    is_in_api_process = False
    """The task's value then need not be one that JSON can hold."""

    def __init__(
        self, models: Sequence[LoadedModel], body: Body, limits: Limits, out: IO[bytes]
    ) -> None:
        self.models, self.body, self.limits, self.out = models, body, limits, out
        self._upload: Upload | None = None

    @property
    def upload(self) -> Upload:
        if self._upload is None:
            self._upload = self.body.decoded(self.limits)
        return self._upload

    def run(self, task: partial[Value]) -> Result[Value]:
        try:
            return Result(self.out, task(self))
        finally:
            self.close_upload()

    def close_upload(self) -> None:
        if self._upload is not None:
            self._upload.close()
            self._upload = None

    def write_json(self, output: dict[str, Any]) -> None:
        write_json(output, self.out)

    def write_view(self, view: BaseModel, exclude_none: bool = False) -> None:
        self.out.write(view.model_dump_json(exclude_none=exclude_none).encode())
