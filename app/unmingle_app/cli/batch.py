"""`unmingle separate --each`: many recordings, each into a folder of its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from os.path import realpath
from pathlib import Path
from typing import Any, Literal

from unmingle.audio.paths import check_readable
from unmingle.base.errors import Notice
from unmingle.base.progress import Progress
from unmingle.schema.metrics import Metrics
from unmingle_app.cli import interrupts, recordings, report
from unmingle_app.cli.bars import Bars
from unmingle_app.cli.failures import as_error
from unmingle_app.cli.manifest import Manifest
from unmingle_app.cli.order import Order
from unmingle_app.cli.separators import Separator
from unmingle_app.cli.terminal import print_json, print_table, say

_FATAL_CODES = {
    "unreachable",
    "unauthorized",
    "unexpected_reply",
    "host_not_allowed",
    "user_not_allowed",
}
"""After these the next recording would fare no better."""


@dataclass(frozen=True)
class Outcome:
    recording: Path
    folder: Path
    status: Literal["separated", "skipped", "failed"]
    metrics: Metrics | None = None
    error: Notice | None = None

    def described(self) -> dict[str, Any]:
        result = report.described(self.metrics, self.folder) if self.metrics else {}
        error = {"error": asdict(self.error)} if self.error else {}
        return {"recording": str(self.recording), "status": self.status, **result, **error}

    def rows(self) -> list[list[str | float | None]]:
        """One for each source, or for a recording that failed."""
        if self.metrics is None:
            return [[self.status, str(self.recording), *(None for _ in report.FIGURES)]]
        return [[self.status, *row] for row in report.source_rows(self.metrics, self.folder)]


def run(
    paths: Sequence[Path], out: Path, order: Order, separator: Separator, as_json: bool
) -> bool:
    """Whether no recording failed. What was done is printed even if the run is cut short."""
    found = recordings.find(paths, order.options)
    folders = [out / name for name in recordings.folder_names(found)]
    inside = Path(realpath(out))
    at_risk = [f for each in found for f in each.files if inside in Path(realpath(f)).parents]

    @contextmanager
    def destination(files: Sequence[Path], folder: Path, manifest: Manifest) -> Iterator[Path]:
        with order.destination(files, folder, at_risk) as draft:
            yield draft
            manifest.write(draft)

    def attempt(recording: recordings.Found, folder: Path, progress: Progress) -> Outcome:
        check_readable(files := recording.files)
        manifest = Manifest(files, order)
        if not order.overwrite and (metrics := manifest.results_in(folder)):
            return Outcome(recording.path, folder, "skipped", metrics)
        metrics = separator(files, destination(files, folder, manifest), progress)
        report.warn(metrics, f"{recording.path}: ")
        return Outcome(recording.path, folder, "separated", metrics)

    outcomes: list[Outcome] = []
    try:
        with Bars() as bars, bars.bar("all recordings") as overall:
            for each, folder in zip(found, folders, strict=True):
                recording = each.path
                overall(f"{len(outcomes) + 1} of {len(found)}", len(outcomes) / len(found))
                try:
                    with bars.bar(recording.name) as progress:
                        outcomes.append(attempt(each, folder, progress))
                except Exception as cause:
                    interrupts.check()
                    if (error := as_error(cause)).code in _FATAL_CODES:
                        raise
                    about = "" if str(recording) in error.detail else f"{recording}: "
                    say(f"unmingle: {about}{error.detail} ({error.code})")
                    failure = Notice(error.code, error.detail)
                    outcomes.append(Outcome(recording, folder, "failed", error=failure))
    finally:
        if as_json:
            print_json([outcome.described() for outcome in outcomes])
        elif outcomes:
            _print_outcomes(outcomes)
    return not any(outcome.error for outcome in outcomes)


def _print_outcomes(outcomes: Sequence[Outcome]) -> None:
    print_table(
        ["status", "file"], [*report.FIGURES], (r for each in outcomes for r in each.rows())
    )
    counts = Counter(outcome.status for outcome in outcomes)
    print("\n" + ", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
