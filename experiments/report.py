"""Writes each experiment's tables and plots into one folder."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from benchmarks.contest import print_table
from experiments.rooms import RT60S_MS, SHAPES

Row: TypeAlias = Sequence[str | float]


@dataclass(frozen=True)
class Report:
    folder: Path

    def table(self, name: str, title: str, header: Sequence[str], rows: Iterable[Row]) -> None:
        """Write NAME.md, and show it."""
        cells = [[each if isinstance(each, str) else f"{each:.2f}" for each in row] for row in rows]
        path = self.folder / f"{name}.md"
        with path.open("w", encoding="utf-8") as file, redirect_stdout(file):
            print_table(title, header, cells)
        print(path.read_text(encoding="utf-8"), end="", flush=True)

    def by_room(
        self, name: str, title: str, label: str, values: NDArray[np.float64], names: Sequence[str]
    ) -> None:
        """Write a table and a plot of (shapes, RT60s, names) values."""
        panels = dict(zip(map(str, SHAPES), values, strict=True))
        rows = [
            [shape, str(rt60), *row]
            for shape, panel in {**panels, "All": values.mean(axis=0)}.items()
            for rt60, row in zip(RT60S_MS, panel, strict=True)
        ]
        rows.append(["All", "All", *values.mean(axis=(0, 1))])
        self.table(name, title, ["(M, N)", "RT60, ms", *names], rows)
        titled = {f"(M, N) = {shape}": panel for shape, panel in panels.items()}
        self.curves(name, ("RT60, ms", label), RT60S_MS, titled, names)

    def curves(
        self,
        name: str,
        labels: tuple[str, str],
        positions: Sequence[float],
        panels: Mapping[str, ArrayLike],
        legend: Iterable[str],
    ) -> None:
        """Write NAME.png. Each panel's values are (positions, legend)."""
        figure = row_of_panels(len(panels))
        for axes, (title, values) in zip(figure.axes, panels.items(), strict=True):
            lines = axes.plot(positions, np.asarray(values), marker="o", markersize=3)
            axes.set(title=title, xlabel=labels[0], xticks=positions)
        figure.axes[0].set(ylabel=labels[1])
        figure.legend(lines, legend, loc="outside upper center", ncols=len(lines), frameon=False)
        self.plot(name, figure)

    def plot(self, name: str, figure: Figure) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=90)


def row_of_panels(count: int) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes in figure.subplots(1, count):
        axes.grid(alpha=0.3)
    return figure
