"""Settings, each read from the environment variable `CARTSERVE_<NAME>`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_MEBIBYTE = 1 << 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CARTSERVE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("data")
    database_url: SecretStr | None = None

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    allow_no_key: bool = False
    allowed_hosts: str = ""

    max_bytes: PositiveInt = 2048 * _MEBIBYTE
    max_json_bytes: PositiveInt = 256 * _MEBIBYTE
    max_cells: PositiveInt = 200_000_000
    max_columns: PositiveInt = 10_000
    max_classes: Annotated[int, Field(ge=2, le=2048)] = 1_000
    max_nesting: Annotated[int, Field(ge=5, le=200)] = 32

    max_queued_jobs: PositiveInt = 1_000
    job_seconds: PositiveFloat = 3600
    job_memory_bytes: PositiveInt = 16_384 * _MEBIBYTE
    takeover_seconds: Annotated[float, Field(ge=2)] = 20
    cache_bytes: PositiveInt = 512 * _MEBIBYTE
    access_log: bool = True

    @field_validator("api_key", "predict_key")
    @classmethod
    def _refuse_blank(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("a key cannot be blank")
        return key

    @property
    def most_json_bytes(self) -> int:
        return min(self.max_json_bytes, self.max_bytes)

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.predict_key)
