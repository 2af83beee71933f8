"""The options as typed keywords, for editors and type checkers. A test holds them to the form's."""

from typing import Literal, TypeAlias, TypedDict

Count: TypeAlias = int | Literal["auto"]
MethodName: TypeAlias = Literal["best", "refined", "spatial", "ssdc", "bayes", "map", "mask"]


class Tuning(TypedDict, total=False):
    """What every call takes alike."""

    min_sources: int | None
    max_sources: int | None
    background_db: float | None
    dereverb: bool
    join: bool
    window_ms: float | None
    hop_ms: float | None
    aligner: Literal["search", "sawada"] | None
    c: float | None
    beta: float | None
    sweeps: int | None
    burn_in: float | None
    step: float | None
    decay: float | None
    frame_step: int | None


class Settings(Tuning, total=False):
    """Those of `unmingle.separate`."""

    format: Literal["wav", "wav16", "wav24", "flac", "flac16", "flac24"]
    microphone: Literal["all", "nearest", "own"] | int


class Submission(Settings, total=False):
    """Those of `Client.submit`."""

    method: MethodName
    seed: int


class Debleeding(Tuning, total=False):
    """Those of `unmingle.debleed`."""

    sources: Count
    method: MethodName
    seed: int
