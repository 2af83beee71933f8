"""Decodes every file of CORPUS/formats, and checks it against the folder's expected.tsv.

python -m benchmarks.formats CORPUS
"""

import argparse
import csv
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from unmingle.audio.files import AudioFile
from unmingle.audio.scratch import decoded
from unmingle.base.errors import InputError
from unmingle.base.progress import unreported

LOSSY_FRAMES, LOSSY_LEVEL = 2112, 0.01
EXACT_LEVEL = 5e-4
"""The table has four digits."""
REFUSALS = {"refuse: cut short": "truncated_audio", "refuse: not decodable": "undecodable_audio"}


def check(path: Path, row: Mapping[str, str]) -> tuple[bool, str]:
    """Whether the file decodes as its row says, and what came of it."""
    expected = row["expect"].partition(" (")[0]
    try:
        with (
            path.open("rb") as stream,
            decoded([AudioFile(path.name, stream)], list, None, unreported) as ([sound], [header]),
        ):
            samples = sound.read(0, sound.length).astype(np.float64)
    except InputError as error:
        return error.code == REFUSALS.get(expected), error.code

    level = np.sqrt(np.mean(samples**2))
    lossy = "lossy" in row["expect"]
    right = (
        expected == "read"
        and (header.rate, samples.shape[1]) == (int(row["rate"]), int(row["channels"]))
        and header.lossy == lossy
        and abs(len(samples) - int(row["frames"])) <= (LOSSY_FRAMES if lossy else 0)
        and abs(level / float(row["rms"]) - 1) <= (LOSSY_LEVEL if lossy else EXACT_LEVEL)
    )
    return right, f"{header.rate} Hz, {len(samples)} x {samples.shape[1]}, RMS {level:.4g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    folder = parser.parse_args().corpus / "formats"
    with (folder / "expected.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    passed = 0
    for row in rows:
        right, outcome = check(folder / row["file"], row)
        passed += bool(right)
        print(f"{'ok' if right else 'WRONG':6}{row['file']:52}{outcome}")
    print(f"{passed} of {len(rows)} as expected")
    sys.exit(passed < len(rows))


if __name__ == "__main__":
    main()
