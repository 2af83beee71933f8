"""A small graph network that weighs the evidence on positions. training/talkers trains it."""

from pathlib import Path
from typing import NamedTuple

from unmingle.dsp.inference import session
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.evidence import Evidence

WEIGHTS = Path(__file__).with_name("judge.onnx")


class Verdict(NamedTuple):
    """All are log odds."""

    talker: Values
    """(positions,): that it is a talker's, and no overlap or noise."""
    noise: Values
    same: Values
    """(positions, positions): that two are one talker's, if both are talkers'."""
    complete: float
    """That every talker has a position."""
    crowded: float
    """That most of the speech is overlapped."""


def judge(evidence: Evidence) -> Verdict:
    inputs = {"own": evidence.own[None], "between": evidence.between[None]}
    each, same, whole = (output[0] for output in session(WEIGHTS).run(None, inputs))
    (talker, noise), (complete, crowded) = each.T, whole.tolist()
    return Verdict(talker, noise, same, complete, crowded)
