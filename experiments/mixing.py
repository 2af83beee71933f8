"""How well each estimator finds the mixing matrix (2015, fig. 5 and 6)."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from experiments.report import Report, row_of_panels
from experiments.rooms import RT60S_MS, SHAPES, STFT, KnownScene, Rooms
from unmingle import stages
from unmingle.base.progress import unreported
from unmingle.dsp.arrays import unit_columns
from unmingle.evaluation.mer import mer
from unmingle.schema.options import Options
from unmingle.separation.registry import resolve

BINS = slice(8, None, 16)
"""Bins are estimated one by one, so a regular sample of them gives the mean MER."""


def estimators(shape: tuple[int, int]) -> dict[str, stages.MixingEstimator]:
    """Each at its defaults. `bayes` has as many sweeps as the service would give it."""
    channels, sources = shape
    sweeps = resolve(Options(sources=sources, method="bayes"), channels).settings["sweeps"]
    return {
        "bayes": stages.Bayes(sweeps),
        "ML-gradient": stages.MlGradient(),
        "SSDC": stages.Ssdc(),
        "Hierarchical": stages.Hierarchical(),
    }


def whitened(room: KnownScene, bins: slice) -> stages.Mixture:
    spectra = STFT.of(room.scene.mixture)[bins]
    return stages.Mixture.whitened(spectra, STFT.frequencies[bins], spectra.shape[1])


def compare_estimators(rooms: Rooms, report: Report) -> None:
    names = list(estimators(SHAPES[0]))
    table = np.array([_mers(rooms, shape, estimators(shape)) for shape in SHAPES])
    report.by_room("mer", "MER in dB (2015, fig. 6)", "MER, dB", table.mean(axis=2), names)

    leads = (table[..., :1] - table[..., 1:]).mean(axis=0)
    report.table(
        "mer_leads",
        "The lead of bayes in dB of MER, with its standard error over the seeds",
        ["RT60, ms", *(f"Over {name}" for name in names[1:])],
        [
            [str(rt60), *map(_with_error, each.T)]
            for rt60, each in [*zip(RT60S_MS, leads, strict=True), ("All", leads.mean(axis=0))]
        ],
    )


def vary_sampler(rooms: Rooms, report: Report) -> None:
    """What the sampler's frames, its start and the form of its likelihood are worth."""
    bayes = stages.Bayes()
    variants = {
        "Default": bayes,
        "Exact volumes": replace(bayes, volumes="exact"),
        **{f"One frame in {step}": replace(bayes, frame_step=step) for step in (2, 4, 8)},
        "Random start": replace(bayes, start=_random_columns),
    }
    means = np.mean([_mers(rooms, shape, variants) for shape in SHAPES], axis=(0, 2))
    report.table(
        "sampler",
        f"MER in dB after {bayes.sweeps} sweeps, by RT60",
        ["Sampler", *(f"{rt60} ms" for rt60 in RT60S_MS), "Mean"],
        [[name, *row, row.mean()] for name, row in zip(variants, means.T, strict=True)],
    )


def show_convergence(rooms: Rooms, report: Report) -> None:
    """The chain of a room's median bin by MER, with `a = (cos theta, exp(j phi) sin theta)`."""
    room, rng = rooms.room(rooms.seeds[0], RT60S_MS[0], (2, 3)), np.random.default_rng(0)
    mixture = whitened(room, BINS)
    starts = stages.Ssdc()(mixture, 3, rng=rng).columns
    chains = [
        stages.Bayes().chain(*each, rng) for each in zip(mixture.spectra, starts, strict=True)
    ]
    ends = mixture.whitening.backward @ np.array([chain.samples[-1] for chain in chains])
    mers = [mer(a[None], b[None]).mean() for a, b in zip(ends, room.columns[BINS], strict=True)]
    f = np.argsort(mers)[len(mers) // 2]
    chain, true = chains[f], unit_columns(mixture.whitening.forward[f] @ room.columns[BINS][f])
    unmoved = stages.Bayes(sweeps=1, step=1e-9)
    at_truth = unmoved.chain(mixture.spectra[f], true, rng).log_likelihoods

    _, permutation = linear_sum_assignment(np.abs(true.conj().T @ chain.samples[-1]), maximize=True)
    figure = row_of_panels(3)
    for axes, title, found, expected in zip(
        figure.axes,
        ["θ, radians", "φ, radians", "Log likelihood"],
        [*_angles(chain.samples[..., permutation]), chain.log_likelihoods[:, None]],
        [*_angles(true), at_truth],
        strict=True,
    ):
        for line, level in zip(axes.plot(found, linewidth=1), expected, strict=True):
            axes.axhline(level, color=line.get_color(), linestyle="--", linewidth=1)
        axes.set(title=title, xlabel="Sweep")
    report.plot("convergence", figure)


def _mers(
    rooms: Rooms, shape: tuple[int, int], contenders: Mapping[str, stages.MixingEstimator]
) -> NDArray[np.float64]:
    """(RT60s, seeds, contenders). Those that start from SSDC get the very columns that it does."""
    results = []
    for rt60, seed in product(RT60S_MS, rooms.seeds):
        room = rooms.room(seed, rt60, shape)
        mixture = whitened(room, BINS)
        for estimate in contenders.values():
            found = estimate(mixture, shape[1], rng=np.random.default_rng(0), progress=unreported)
            columns = mixture.whitening.backward @ found.columns
            results.append(mer(columns, room.columns[BINS]).mean())
    return np.reshape(results, (len(RT60S_MS), len(rooms.seeds), -1))


def _random_columns(
    mixture: stages.Mixture, sources: int, *, rng: np.random.Generator, progress: stages.Progress
) -> stages.MixingEstimate:
    shape = (*mixture.spectra.shape[:2], sources)
    return stages.MixingEstimate(unit_columns(rng.normal(size=shape) + 1j * rng.normal(size=shape)))


def _angles(columns: stages.Columns) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    first, second = columns[..., 0, :], columns[..., 1, :]
    return np.arctan2(np.abs(second), np.abs(first)), np.angle(second * first.conj())


def _with_error(values: NDArray[np.float64]) -> str:
    return f"{values.mean():.2f} ± {values.std(ddof=1) / np.sqrt(len(values)):.2f}"
