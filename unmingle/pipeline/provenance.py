"""What really ran on a recording, for the metrics."""

import hashlib
from functools import cache
from pathlib import Path

from unmingle.diagnostics.assessor import assessor
from unmingle.schema.metrics import MethodFacts
from unmingle.separation.engine import Separator
from unmingle.separation.methods.refiner.manifest import Manifest
from unmingle.separation.talkers import judge, speech, voices


def method_facts(separator: Separator, *, by_stages: bool) -> MethodFacts:
    """`refined` is only `spatial` on tonal sound, which the refiner is never given."""
    name, model = "stages" if by_stages else separator.options.method, separator.model
    weights = {each.stem: _version(each) for each in (speech.WEIGHTS, voices.WEIGHTS)}
    weights["judge"] = _version(judge.WEIGHTS, judge.BINS_WEIGHTS)
    weights["assessor"] = _assessor_version()
    if name == "refined" and model.refined:
        weights["refiner"] = Manifest.read().version
    elif name == "refined":
        name = "spatial"
    return MethodFacts(name=name, start=model.start, weights=weights)


def no_method() -> MethodFacts:
    """For channels that needed no separation."""
    weights = {"speech": _version(speech.WEIGHTS), "assessor": _assessor_version()}
    return MethodFacts(name="none", start="channels", weights=weights)


def _assessor_version() -> str:
    return _version(*(assessor.FOLDER / each for each in assessor.FILES))


@cache
def _version(*paths: Path) -> str:
    """The start of the files' SHA-256."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
