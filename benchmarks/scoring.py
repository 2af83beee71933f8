"""unmingle's BSS Eval against mir_eval's, on the ideal binary mask's images, permuted."""

import warnings

import numpy as np
from mir_eval.separation import bss_eval_images

from benchmarks import contest
from benchmarks.corpus import Scene
from benchmarks.peers import ideal_binary_mask


def compare(scene: Scene) -> list[str]:
    estimates = np.roll(ideal_binary_mask(scene), 1, axis=0)
    ours, our_seconds = contest.timed(scene.score, estimates)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "mir_eval.separation", FutureWarning)
        (*theirs, permutation), their_seconds = contest.timed(
            bss_eval_images, scene.images.astype(np.float64), estimates.astype(np.float64)
        )
    difference = np.abs(np.subtract([ours.sdr, ours.isr, ours.sir, ours.sar], theirs)).max()
    return [
        scene.name,
        f"{difference:.1e}",
        "yes" if ours.estimate == tuple(permutation) else "no",
        f"{our_seconds:.2f}",
        f"{their_seconds:.2f}",
        f"{their_seconds / our_seconds:.0f}",
    ]


def main() -> None:
    arguments = contest.scene_parser(__doc__, suites=["sisec"]).parse_args()
    contest.print_table(
        "Scoring, against mir_eval",
        [
            "Scene",
            "Largest difference, dB",
            "Same permutation",
            "Ours, s",
            "mir_eval, s",
            "Times as fast",
        ],
        map(compare, contest.chosen_scenes(arguments)),
    )


if __name__ == "__main__":
    main()
