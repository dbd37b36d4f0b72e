"""Settings, each read from the environment variable `CARTSERVE_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from cartserve.data.limits import MEBIBYTE, Limits
from cartserve.server import machine

_OWN_PATHS = ("models", "aliases", "v2", "ui", "static", "docs", "health", "metrics", "preview")
PREFIX_FORM = r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?"


def _request_memory() -> int:
    """Reading a table takes about as much as training on it, so a small machine gives half."""
    memory = machine.memory_bytes()
    return max(memory // 6, min(memory // 2, 2048 * MEBIBYTE))


def _request_seconds() -> float:
    return round(600 / min(machine.cores(), 2))


def _job_memory() -> int:
    return min(machine.memory_bytes() * 2 // 3, 16_384 * MEBIBYTE)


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

    request_memory_bytes: PositiveInt = Field(default_factory=_request_memory)
    request_seconds: PositiveFloat = Field(default_factory=_request_seconds)
    busy_seconds: PositiveFloat = 30

    max_queued_jobs: PositiveInt = 1_000
    job_seconds: PositiveFloat = 3600
    job_memory_bytes: PositiveInt = Field(default_factory=_job_memory)
    takeover_seconds: Annotated[float, Field(ge=2)] = 20
    cache_bytes: PositiveInt = 512 * MEBIBYTE
    access_log: bool = True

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
