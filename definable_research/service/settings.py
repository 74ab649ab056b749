"""The service's own settings: arguments, then variables, then defaults."""

import os
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from definable_research.core.config import Depth
from definable_research.core.errors import ConfigurationError
from definable_research.settings import plain_fault

PREFIX = "DEFINABLE_RESEARCH_SERVER_"


class ServerSettings(BaseSettings):
    """docs/service.md explains each setting."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    token: Annotated[SecretStr, Field(min_length=16)] | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()

    data_dir: Path = Field(default_factory=lambda: user_data_path("definable-research", appauthor=False))
    database_url: SecretStr | None = None
    concurrency: NonNegativeInt = 8
    worker_timeout: Annotated[float, Field(ge=2, allow_inf_nan=False)] = 10

    max_depth: Depth | None = None
    max_jobs: PositiveInt = 1000
    max_calls: PositiveInt = 16
    max_streams: PositiveInt = 500
    max_body_mb: PositiveInt = 4
    max_upload_mb: PositiveInt = 50
    max_documents_mb: PositiveInt = 2000

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split(cls, value: Any) -> list[str]:
        return [name.strip().lower() for name in (value.split(",") if isinstance(value, str) else value)]


def load_settings(**arguments: Any) -> ServerSettings:
    known = {PREFIX + name.upper() for name in ServerSettings.model_fields}
    if unknown := {name for name in map(str.upper, os.environ) if name.startswith(PREFIX)} - known:
        raise ConfigurationError(f"Unknown variable: {', '.join(sorted(unknown))}.")
    try:
        return ServerSettings(**{name: value for name, value in arguments.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigurationError(
            f"Invalid {PREFIX}{str(fault['loc'][0]).upper()}: {plain_fault(fault['msg'])}"
        ) from None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
