"""How much the survey and the counting look at, and the memory that this takes."""

from unmingle.schema.options import MAX_SOURCES
from unmingle.separation.plan import Plan

SURVEYED_RUNS = 4096
SURVEYED_CHANNELS = 8
COUNTING_FRAMES = 512
COUNTING_TOP_HZ = 4000


def counting_plan(rate: int, channels: int, length: int) -> Plan:
    return Plan(rate, channels, length, sources=2, window_ms=192, hop_ms=64)


def survey_bytes(plan: Plan) -> int:
    """The signatures by which the excerpts of a long recording are chosen."""
    runs = min(plan.frames // 16, SURVEYED_RUNS) if plan.frames > plan.fit_frames else 0
    return runs * min(plan.channels, SURVEYED_CHANNELS) * 9000


def counting_bytes(plan: Plan) -> float:
    """Excerpts of its own, and fits of up to the most sources to the bins that hold speech."""
    plan = counting_plan(plan.rate, plan.channels, plan.length)
    frames, band = min(plan.fit_frames, COUNTING_FRAMES), min(2 * COUNTING_TOP_HZ / plan.rate, 1)
    fits = band * MAX_SOURCES * (20 * frames + 16 * plan.channels**2)
    return plan.bins * (16 * frames * plan.channels + fits)
