"""A small graph network that weighs the evidence on occupants. training/talkers trains it."""

from pathlib import Path
from typing import NamedTuple

from unmingle.dsp.inference import session
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.evidence import Evidence

WEIGHTS = Path(__file__).with_name("judge.onnx")
BINS_WEIGHTS = WEIGHTS.with_name("judge_of_bins.onnx")
"""Positions from the bins have few labels, which those of the solos would drown."""


class Verdict(NamedTuple):
    """All are log odds."""

    talker: Values
    """(occupants,): that it is a talker, and no overlap or noise."""
    noise: Values
    same: Values
    """(occupants, occupants): that two are one person, if both are talkers."""
    missing: Values
    """That some talker has no position; if so, that a second has none; if so, a third."""
    crowded: float
    """That most of the speech is overlapped."""


def judge(evidence: Evidence) -> Verdict:
    inputs = {"own": evidence.own[None], "between": evidence.between[None]}
    network = session(BINS_WEIGHTS if evidence.from_bins else WEIGHTS)
    each, same, whole = (output[0] for output in network.run(None, inputs))
    return Verdict(each[:, 0], each[:, 1], same, whole[:-1], float(whole[-1]))
