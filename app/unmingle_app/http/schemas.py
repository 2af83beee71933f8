"""The JSON by which the service describes itself."""

from typing import Any, Self

from pydantic import BaseModel, Field

from unmingle.audio.decoding import FORMATS
from unmingle.jobs.settings import ServiceLimits
from unmingle.separation.registry import BEST, METHODS, default_settings
from unmingle.separation.request import OptionsRequest


class Capabilities(BaseModel):
    """What this service can do."""

    version: str = Field(description="The version of unmingle.")
    methods: dict[str, dict[str, Any]] = Field(description="Each method's settings and defaults.")
    best: str = Field(description="The method that `best` stands for.")
    options: dict[str, Any] = Field(description="The JSON Schema of the form's options.")
    formats: list[str] = Field(description="What is read, by the usual endings of file names.")
    limits: ServiceLimits = Field(description="What lies past these is refused.")

    @classmethod
    def of(cls, version: str, limits: ServiceLimits) -> Self:
        return cls(
            version=version,
            methods={name: default_settings(name) for name in METHODS},
            best=BEST[0],
            options=OptionsRequest.model_json_schema(),
            formats=list(FORMATS),
            limits=limits,
        )


class Session(BaseModel):
    """Who is asking."""

    owner: str = Field(description="Whose jobs this client sees.")
    keys: bool = Field(description="Whether this service asks for keys.")


class Health(BaseModel):
    """The answer to a probe."""

    status: str = Field(default="ok", description="Always ok: a fault is a 503.")
