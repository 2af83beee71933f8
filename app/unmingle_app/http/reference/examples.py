"""An example of each kind of reply, by the name of its schema."""

from importlib.metadata import version
from typing import Any

from unmingle.jobs.settings import ServiceLimits
from unmingle.schema.job import SEPARATIONS
from unmingle.schema.options import Options
from unmingle.schema.problem import Problem
from unmingle.separation.registry import default_settings
from unmingle_app.http.schemas import Capabilities

JOB_ID = "1d1adf0459a44d7480d4fb3ea4dcd769"

_ADDRESS = f"{SEPARATIONS}/{JOB_ID}"
_INPUT = {"rate": 16000, "channels": 2, "samples": 144000, "seconds": 9.0}
_COMMON = Options(sources=3).model_dump()
_OPTIONS = {**_COMMON, "method": "refined", **default_settings("refined")}
_SCORES = {"index": 1, "reference": 2, "sdr": 12.8, "isr": 19.4, "sir": 21.1, "sar": 13.9}
_JOB = {
    "id": JOB_ID,
    "status": "succeeded",
    "queue_position": None,
    "progress": {"stage": "succeeded", "fraction": 1.0, "seconds_left": None},
    "files": ["meeting.wav"],
    "references": [],
    "input": _INPUT,
    "requested": {"sources": 3},
    "options": _OPTIONS,
    "warnings": [],
    "sources": [{"index": n, "name": None, "url": f"{_ADDRESS}/sources/{n}"} for n in (1, 2, 3)],
    "background": {"url": f"{_ADDRESS}/background"},
    "own_files": [],
    "metadata": {"episode": 12},
    "webhook": {"status": "delivered", "attempts": 1, "error": None, "next_attempt_at": None},
    "error": None,
    "created_at": "2026-05-04T09:30:00.2Z",
    "started_at": "2026-05-04T09:30:00.3Z",
    "finished_at": "2026-05-04T09:30:01.4Z",
}

EXAMPLES: dict[str, dict[str, Any]] = {
    "Separation": _JOB,
    "SeparationList": {"items": [_JOB], "next_cursor": "41"},
    "OwnFile": {"name": "host.wav", "url": f"{_ADDRESS}/files/1"},
    "Turns": {
        "turns": [
            {
                "source": 2,
                "name": "Guest",
                "start": 0.512,
                "end": 3.712,
                "overlapped": True,
                "url": f"{_ADDRESS}/turns/1",
            }
        ]
    },
    "JobProgress": {"stage": "separating", "fraction": 0.62, "seconds_left": 14.5},
    "Options": {**_COMMON, "method": "bayes", **default_settings("bayes"), "sweeps": 500},
    "Notice": {"code": "output_gain", "detail": "A track would clip in 16 bits, so all of…"},
    "Problem": Problem.of("job_not_found", "There is no job with this id.").model_dump(),
    "Metrics": {
        "version": version("unmingle"),
        "input": _INPUT,
        "output": {"format": "wav", "gain_db": 0.0, "files": None},
        "options": _OPTIONS,
        "warnings": [],
        "sources": [
            {
                "index": 1,
                "name": None,
                "kind": "speech",
                "level_db": -24.7,
                "active_share": 0.69,
                "estimated_sdr": 14.2,
                "confidence": 0.99,
                "spare": False,
                "delays_ms": [0.0, 1.25],
                "microphone": None,
                "nearest_microphone": 1,
                "intervals": [{"start": 0.0, "end": 4.4}, {"start": 4.9, "end": 6.7}],
            }
        ],
        "background": {"level_db": -46.2, "microphone": None},
        "method": {"name": "refined", "start": "solos", "weights": {"refiner": "5f0c2a91d7be"}},
        "timings": {"decoding": 0.1, "separating": 0.4, "total": 0.5},
        "clocks": None,
        "count": None,
        "sampler": None,
        "scores": [{**_SCORES, "si_sdr": 13.1, "mer": 31.4, "reason": None}],
        "unmatched_references": [],
    },
    "ClockFacts": {
        "file": 2,
        "against": 1,
        "offset_ms": 1520.4,
        "drift_ppm": -21.5,
        "recorded": [{"start": 1.52, "end": 612.4}],
    },
    "CountFacts": {"sources": 3, "confidence": 0.9, "runner_up": 4, "runner_up_confidence": 0.08},
    "SamplerFacts": {"acceptance_rate": 0.3, "sweeps": [5, 10], "log_likelihoods": [-9e5, -8e5]},
    "Previews": {
        "seconds": 9.0,
        "tracks": [
            {
                "name": name,
                "peaks": peaks,
                "audio": f"{_ADDRESS}/previews/{name}/audio",
                "spectrogram": f"{_ADDRESS}/previews/{name}/spectrogram",
                "detail": f"{_ADDRESS}/previews/{name}/detail",
            }
            for name, peaks in [("mixture", [0.02, 0.64, 1.0]), ("1", [0.01, 0.58, 0.71])]
        ],
        "top_hz": 8000.0,
        "full_shade": 0.05,
        "levels": [{"seconds": 0.064, "offset": 0, "columns": 56256, "rows": 64}],
    },
    "Capabilities": Capabilities.of(version("unmingle"), ServiceLimits()).model_dump()
    | {"options": {"type": "object", "properties": {}}},
    "Session": {"owner": "ann", "keys": True},
    "Health": {"status": "ok"},
}
