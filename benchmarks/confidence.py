"""How well the confidence ranks true SDR, and when `weak_separation` is right.

With --refit, on the development set, it also prints the weights of the confidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import unmingle
from benchmarks import contest
from benchmarks.corpus import MUSIC, Scene
from unmingle.diagnostics import confidence
from unmingle.diagnostics.features import FeatureMeter
from unmingle.diagnostics.tdoa import live_channels
from unmingle.separation.registry import METHODS

POOR_DB, GOOD_DB = 3.0, 7.0
"""A scene whose mean SDR is under the first should be warned of, and one over the second not."""
FITTED_DB = (0.0, 20.0)
"""SDR is clipped to this for the fit: further out, the confidence is near 0 or 1 anyway."""


@dataclass(frozen=True)
class Trial:
    """One separated scene. Arrays have a row for each source."""

    suite: str
    sdr: NDArray[np.float64]
    confidence: NDArray[np.float64]
    features: NDArray[np.float64]
    warned: bool


def run(scene: Scene, method: str) -> Trial:
    result = unmingle.separate(scene.mixture, scene.rate, scene.sources, method)
    scores = scene.score(result.images)
    meter = FeatureMeter(scene.sources, scene.rate, live_channels(result.mixing))
    meter.add(result.images)
    return Trial(
        scene.suite,
        scores.sdr[np.argsort(np.array(scores.estimate))],
        np.array([source.confidence for source in result.metrics.sources]),
        np.transpose(meter.features()),
        "weak_separation" in [warning.code for warning in result.metrics.warnings],
    )


def row(label: str, trials: Sequence[Trial]) -> list[str]:
    sdr = np.concatenate([trial.sdr for trial in trials])
    confidences = np.concatenate([trial.confidence for trial in trials])
    warned = np.array([trial.warned for trial in trials])
    grades = np.digitize([trial.sdr.mean() for trial in trials], [POOR_DB, GOOD_DB])
    return [
        label,
        str(len(sdr)),
        f"{stats.spearmanr(confidences, sdr).statistic:.2f}",
        f"{confidences.mean():.2f}",
        f"{np.mean(sdr > confidence.USEFUL_DB):.2f}",
        *(f"{warned[grades == grade].sum()} of {np.sum(grades == grade)}" for grade in range(3)),
    ]


def print_weights(trials: Sequence[Trial]) -> None:
    """Least squares from the features to SDR, and the scale of a logistic that fits the errors."""
    features = np.concatenate([trial.features for trial in trials])
    sdr = np.concatenate([trial.sdr for trial in trials]).clip(*FITTED_DB)
    terms = np.column_stack([np.ones(len(features)), features])
    fitted = np.linalg.lstsq(terms, sdr)[0]
    _, spread = stats.logistic.fit(sdr - terms @ fitted, floc=0)
    intercept, *weights = fitted
    print(f"INTERCEPT_DB = {intercept:.2f}")
    print(f"WEIGHTS = ({', '.join(f'{weight:.2f}' for weight in weights)})")
    print(f"SPREAD_DB = {spread:.2f}")


def main() -> None:
    parser = contest.scene_parser(__doc__)
    parser.add_argument("--method", choices=["best", *METHODS], default="best")
    parser.add_argument("--refit", action="store_true", help="print weights that fit these scenes")
    arguments = parser.parse_args()
    trials = [run(scene, arguments.method) for scene in contest.chosen_scenes(arguments)]
    groups = {"All": trials, "Speech": [each for each in trials if each.suite not in MUSIC]}
    contest.print_table(
        f"Confidence of {arguments.method}",
        [
            "Scenes",
            "Sources",
            "Spearman with SDR",
            "Mean confidence",
            f"Share over {confidence.USEFUL_DB:g} dB",
            f"Warned, under {POOR_DB:g} dB",
            "Warned, between",
            f"Warned, over {GOOD_DB:g} dB",
        ],
        (row(label, group) for label, group in groups.items() if group),
    )
    if arguments.refit:
        print_weights(trials)


if __name__ == "__main__":
    main()
