"""Whether the simulated rooms ring for as long as they were meant to."""

import numpy as np

from experiments.report import Report
from experiments.rooms import RT60S_MS, Rooms, responses, seeded_angles
from simulation.room import measured_rt60


def measure(rooms: Rooms, report: Report) -> None:
    rows = []
    for rt60 in RT60S_MS:
        filters = [responses(rt60, 0.05, seeded_angles(seed)) for seed in rooms.seeds]
        rows.append([str(rt60), f"{1000 * np.mean([*map(measured_rt60, filters)]):.0f}"])
    report.table("rooms", "RT60 in ms", ["Intended", "Measured"], rows)
