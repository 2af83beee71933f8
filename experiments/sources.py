"""How well each estimator finds the sources, given the true mixing (2015, fig. 7 and 8)."""

from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

import unmingle
from experiments.report import Report
from experiments.rooms import RT60S_MS, SHAPES, KnownScene, Rooms
from unmingle import stages

ESTIMATORS: dict[str, stages.SourceEstimator] = {
    "Posterior mean": stages.PosteriorMean(),
    "Least l1": stages.LeastL1(),
    "Binary mask": stages.BinaryMask(),
}

_GAPS = (5, 15, 30, 60)
"""Degrees between each talker and the next."""


def compare_estimators(rooms: Rooms, report: Report) -> None:
    results = [
        _sdrs(rooms.room(seed, rt60, shape))
        for shape, rt60, seed in product(SHAPES, RT60S_MS, rooms.seeds)
    ]
    means = np.reshape(results, (len(SHAPES), len(RT60S_MS), len(rooms.seeds), -1)).mean(axis=2)
    title = "SDR in dB with the true mixing matrix (2015, fig. 7)"
    report.by_room("sdr", title, "SDR, dB", means, list(ESTIMATORS))


def vary_angle(rooms: Rooms, report: Report) -> None:
    """Three talkers about the broadside of two microphones, for the first two seeds."""
    seeds = rooms.seeds[:2]
    results = [
        _sdrs(rooms.room(seed, rt60, (2, 3), angles=(90 - gap, 90, 90 + gap)))
        for rt60, gap, seed in product(RT60S_MS, _GAPS, seeds)
    ]
    means = np.reshape(results, (len(RT60S_MS), len(_GAPS), len(seeds), -1)).mean(axis=2)
    report.table(
        "angle",
        "SDR in dB against the angle between talkers (2015, fig. 8)",
        ["RT60, ms", "Degrees", *ESTIMATORS],
        [
            [str(rt60), str(gap), *means[i, j]]
            for (i, rt60), (j, gap) in product(enumerate(RT60S_MS), enumerate(_GAPS))
        ],
    )
    panels = {f"RT60 {rt60} ms": each for rt60, each in zip(RT60S_MS, means, strict=True)}
    report.curves("angle", ("Degrees apart", "SDR, dB"), _GAPS, panels, ESTIMATORS)


def _sdrs(room: KnownScene) -> list[float]:
    """Each estimator's mean image SDR. It alone of BSS Eval's measures needs no projection."""
    scene, results = room.scene, []
    energies = np.square(scene.images).sum(axis=(1, 2))
    for estimator in ESTIMATORS.values():
        method = stages.ColumnMethod(stages.KnownMixing(room.columns), estimator, stages.AsGiven())
        images = unmingle.separate(scene.mixture, scene.rate, scene.sources, method).images
        errors = np.square(images[:, None] - scene.images).sum(axis=(2, 3))
        pairs = 10 * np.log10(energies / errors)
        results.append(float(pairs[linear_sum_assignment(pairs, maximize=True)].mean()))
    return results
