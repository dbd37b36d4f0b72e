"""Settings, each read from the environment variable `CARTSERVE_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from cartserve.basics import machine
from cartserve.data.limits import MEBIBYTE, Limits

_OWN_PATHS = ("models", "aliases", "v2", "ui", "static", "docs", "health", "metrics", "preview")
_OWN_BYTES = 704 * MEBIBYTE
"""The API, the fork server and a second trainer, before they hold any table or model."""
PREFIX_FORM = r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?"


class MemoryShares(NamedTuple):
    """The default budgets. With the service's own processes, they fit in the machine's memory."""

    requests: int
    cache: int
    job: int

    @classmethod
    def of(cls, memory: int) -> "MemoryShares":
        spare = memory - min(_OWN_BYTES, memory // 3)
        requests = max(memory // 6, min(spare * 3 // 10, 2048 * MEBIBYTE))
        cache = min(spare // 5, 512 * MEBIBYTE)
        return cls(
            requests, cache, min(spare - requests - cache, memory * 2 // 3, 16_384 * MEBIBYTE)
        )


def _shares() -> MemoryShares:
    return MemoryShares.of(machine.memory_bytes())


def _request_seconds() -> float:
    return round(600 / min(machine.cores(), 2))


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="CARTSERVE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("data")
    database_url: SecretStr | None = None

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    allow_no_key: bool = False
    allowed_hosts: str = ""
    root_path: str = ""
    sign_in_seconds: PositiveInt = 12 * 3600

    request_memory_bytes: PositiveInt = Field(default_factory=lambda: _shares().requests)
    request_seconds: PositiveFloat = Field(default_factory=_request_seconds)
    busy_seconds: PositiveFloat = 30
    silence_seconds: PositiveFloat = 60

    max_queued_jobs: PositiveInt = 1_000
    job_seconds: PositiveFloat = 3600
    job_memory_bytes: PositiveInt = Field(default_factory=lambda: _shares().job)
    takeover_seconds: Annotated[float, Field(ge=2)] = 20
    cache_bytes: PositiveInt = Field(default_factory=lambda: _shares().cache)
    access_log: bool = True
    prediction_log: Path | None = None
    key_days: Annotated[int, Field(ge=1, le=36_500)] = 730

    @field_validator("api_key", "predict_key")
    @classmethod
    def _refuse_blank(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("a key cannot be blank")
        return key

    @field_validator("root_path")
    @classmethod
    def _check_prefix(cls, path: str) -> str:
        if not re.fullmatch(PREFIX_FORM, path):
            raise ValueError("it must be a plain path, such as /trees")
        if path and path.split("/")[1] in _OWN_PATHS:
            raise ValueError("a route starts so too. Have the proxy send X-Forwarded-Prefix")
        return path.rstrip("/")

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.predict_key)
