"""What an operator can set. Each field is the environment variable UNMINGLE_<FIELD>."""

from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, RedisDsn, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from unmingle.base.errors import UnmingleError
from unmingle.schema.limits import Limits


class ServiceLimits(Limits):
    """The limits on audio, and those that only a service needs."""

    max_request_bytes: int = Field(8 * 2**30, gt=0, description="The largest request.")
    max_waiting_jobs: int = Field(1000, gt=0, description="The most queued jobs of one owner.")
    max_stored_bytes: int | None = Field(
        None, gt=0, description="The most that one owner's uploads and results may take."
    )
    max_uploads: int = Field(64, gt=0, description="The most uploads of one owner at once.")
    max_downloads: int = Field(64, gt=0, description="The most downloads of one owner at once.")
    max_watchers: int = Field(256, gt=0, description="The most waits and streams of one owner.")
    max_idle_seconds: float = Field(30, gt=0, description="How long a client may stall.")
    min_upload_rate: int = Field(8192, gt=0, description="The slowest upload, in bytes a second.")
    max_fetch_seconds: float = Field(900, gt=0, description="To fetch all of a job's audio.")


class Settings(BaseSettings, ServiceLimits):
    """Where the service keeps things, how it runs jobs, and its limits."""

    model_config = SettingsConfigDict(env_prefix="UNMINGLE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("unmingle"))
    database_url: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)
    api_keys: SecretStr | None = None
    webhook_secrets: SecretStr | None = None
    outbound_allow: str = ""
    broker_url: RedisDsn | None = Field(None, repr=False)
    path_prefix: str = Field("", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9_.~-]*)*/?$")
    keep_alive_seconds: float = Field(75, gt=0)

    workers: int = Field(1, ge=1)
    worker_niceness: int = Field(10, ge=0, le=19)
    lease_seconds: float = Field(20, ge=2)
    max_attempts: int = Field(3, ge=1)
    stall_seconds: float = Field(900, ge=1)
    disk_wait_seconds: float = Field(86400, ge=0)
    retention_seconds: float | None = Field(None, gt=0)

    @classmethod
    def from_environment(cls) -> Self:
        """Raises UnmingleError, naming the variable but not its value, which may be secret."""
        try:
            return cls()
        except ValidationError as error:
            problems = (f"UNMINGLE_{e['loc'][0]}".upper() + f": {e['msg']}" for e in error.errors())
            raise UnmingleError("invalid_setting", "; ".join(problems)) from None

    @property
    def prefix(self) -> str:
        """What goes before every path in a reply."""
        return self.path_prefix.rstrip("/")

    @property
    def limits(self) -> ServiceLimits:
        """The limits alone, which are public."""
        return ServiceLimits(**self.model_dump(include=set(ServiceLimits.model_fields)))
