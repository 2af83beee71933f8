"""Scores as metrics report them: one entry a source, with a reason for every null."""

import math
from collections.abc import Sequence

from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import Recording
from unmingle.evaluation import bss_eval
from unmingle.evaluation.mer import mer, principal_directions
from unmingle.schema.metrics import MEASURES, SourceScores, reported
from unmingle.separation.mixing import Mixing


def score_sources(
    references: Sequence[Recording],
    synchronised: Sequence[Recording],
    images: Sequence[Recording],
    mixing: Mixing,
    progress: Progress,
) -> tuple[list[SourceScores], list[int]]:
    """Each image's scores, and the references that were left over. Both count from 1.

    `synchronised` holds the references on the timeline on which the mixing was fitted.
    """
    progress(Stage.SCORING, 0)
    scores = bss_eval.evaluate(references, images, part(progress, 0, 3, size=2))
    directions = principal_directions(synchronised, mixing.window, part(progress, 2, 3))
    progress(Stage.SCORING, 1)
    table = {measure: getattr(scores, measure) for measure in MEASURES}
    table["mer"] = mer(mixing.columns, directions[: len(mixing.columns)])

    entries = []
    for source in range(len(images)):
        if source in scores.estimate:
            match = scores.estimate.index(source)
            values = {measure: row[match] for measure, row in table.items()}
            entries.append(_entry(source, match + 1, values))
        else:
            entries.append(_entry(source, None, dict.fromkeys(table, math.nan)))
    unmatched = [number for number, match in enumerate(scores.estimate, 1) if match is None]
    return entries, unmatched


def _entry(source: int, reference: int | None, values: dict[str, float]) -> SourceScores:
    scores = {measure: reported(value) for measure, value in values.items()}
    reason = None
    if reference is None:
        reason = "No reference that isn't silent was left for this source."
    elif scores["sir"] is None or scores["sar"] is None:
        reason = "This source is silent."
    elif None in scores.values():
        reason = "No column of the mixing was left for this reference."
    return SourceScores.model_validate(
        {"index": source + 1, "reference": reference, "reason": reason, **scores}
    )
