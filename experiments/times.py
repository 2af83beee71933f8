"""What each stage costs beside the others of its kind (2015, tables III and IV)."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from experiments import mixing, sources
from experiments.report import Report, Row
from experiments.rooms import SHAPES, Rooms
from unmingle import stages
from unmingle.base.progress import unreported

_RT60_MS = 130
_REPEATS = 3


def compare_times(rooms: Rooms, report: Report) -> None:
    source_estimators = {**sources.ESTIMATORS, "Monte Carlo, 100 samples": stages.MonteCarlo(100)}
    mixing_rows: list[Row] = []
    source_rows: list[Row] = []
    for shape in SHAPES:
        room, rng = rooms.room(rooms.seeds[0], _RT60_MS, shape), np.random.default_rng(0)
        mixture = mixing.whitened(room, slice(None, None, 4))
        seconds = {
            name: _cpu_seconds(partial(estimate, mixture, shape[1], rng=rng, progress=unreported))
            for name, estimate in mixing.estimators(shape).items()
        }
        mixing_rows.append([str(shape), *(each / seconds["SSDC"] for each in seconds.values())])

        columns = stages.Ssdc()(mixture, shape[1], rng=rng).columns
        seconds = {
            name: _cpu_seconds(partial(estimate, mixture.spectra, columns, progress=unreported))
            for name, estimate in source_estimators.items()
        }
        source_rows.append([str(shape), *(each / seconds["Least l1"] for each in seconds.values())])
    report.table(
        "mixing_times",
        "CPU time over that of SSDC (2015, table III)",
        ["(M, N)", *mixing.estimators(SHAPES[0])],
        mixing_rows,
    )
    report.table(
        "source_times",
        "CPU time over that of least l1 (2015, table IV)",
        ["(M, N)", *source_estimators],
        source_rows,
    )


def _cpu_seconds(call: Callable[[], object]) -> float:
    """The least of several runs, over all threads. The first may have had to compile."""
    runs = []
    for _ in range(_REPEATS):
        start = time.process_time()
        call()
        runs.append(time.process_time() - start)
    return min(runs)
