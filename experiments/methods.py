"""Whole methods, blind, with the papers' aligner (2011, tables 2 and 3; 2015, table VI)."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

import unmingle
from benchmarks.corpus import Scene, load_scenes
from benchmarks.quality import MEASURES, PUBLISHED
from experiments.report import Report, Row
from experiments.rooms import Rooms
from unmingle import stages
from unmingle.evaluation.mer import mer

METHODS = {
    "ssdc": stages.ColumnMethod(stages.Ssdc(), stages.PosteriorMean(), stages.Sawada()),
    "map": stages.ColumnMethod(stages.Hierarchical(), stages.LeastL1(), stages.Sawada()),
    "mask": stages.ColumnMethod(stages.Ssdc(), stages.BinaryMask(), stages.Sawada()),
    "bayes": stages.ColumnMethod(stages.Bayes(), stages.PosteriorMean(), stages.Sawada()),
}
"""Spelled out, since the service's methods of these names default to an aligner of our own."""


def on_simulated_rooms(rooms: Rooms, report: Report) -> None:
    """The conditions of the 2011 paper's table 1. As there, each has two sets of talkers."""
    rows: list[Row] = []
    history: dict[str, list[list[float]]] = {"ssdc": [], "map": []}
    for sources, rt60, spacing in product((3, 4), (130, 250), (0.05, 1)):
        chosen = [rooms.room(seed, rt60, (2, sources), spacing=spacing) for seed in rooms.seeds[:2]]
        for name, results in history.items():
            figures = [_measures(room.scene, name, room.columns) for room in chosen]
            results.append(np.mean(figures, axis=0).tolist())
            rows.append([f"{sources} talkers, {rt60} ms, {spacing} m", name, *results[-1]])
    rows += [["Mean", name, *np.mean(results, axis=0)] for name, results in history.items()]
    title = "Simulated rooms, in dB (2011, table 2)"
    report.table("simulated", title, ["Room", "Method", *MEASURES, "MER"], rows)


def on_sisec(corpus: Path, report: Report) -> None:
    """Live recordings have no known mixing matrix, and so no MER."""
    scenes = load_scenes(corpus, ["sisec"])
    ours = {name: {scene.name: _measures(scene, name) for scene in scenes} for name in METHODS}
    results: dict[str, Mapping[str, Sequence[float]]] = {**ours, **PUBLISHED}
    rows: list[Row] = [
        [scene.name, name, *figures[scene.name]]
        for scene, (name, figures) in product(scenes, results.items())
        if scene.name in figures
    ]
    rows += [["Mean", name, *np.mean([*each.values()], axis=0)] for name, each in results.items()]
    title = "SiSEC's live recordings, in dB (2011, table 3)"
    report.table("sisec", title, ["Scene", "Method", *MEASURES], rows)


def _measures(scene: Scene, method: str, columns: stages.Columns | None = None) -> list[float]:
    result = unmingle.separate(scene.mixture, scene.rate, scene.sources, METHODS[method])
    scores, found = scene.score(result.images), result.mixing.columns
    measures = [scores.sdr, scores.isr, scores.sir, scores.sar]
    if columns is not None:
        measures.append(mer(found, columns[: len(found)]))
    return [float(each.mean()) for each in measures]
