"""What the service adds to a separation: POST to `succeeded`, against the Python call.

    python -m benchmarks.service mixture.flac --sources 3

The service is idle and warm. The two are timed in turns, so that they meet the same machine.
"""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import soundfile

import unmingle
from tests.acceptance.processes import Installation

TARGET_SECONDS = 0.5


def measure(mode: str, path: Path, sources: int, repeats: int) -> list[tuple[float, float]]:
    """For each repeat, the seconds of the Python call and of the service."""
    audio, rate = soundfile.read(path, dtype="float32")
    upload = {"audio": (path.name, path.read_bytes())}
    with TemporaryDirectory() as folder, Installation(Path(folder)) as installation:
        client = installation.start(mode).client

        def turn() -> tuple[float, float]:
            start = perf_counter()
            unmingle.separate(audio, rate, sources=sources)
            middle = perf_counter()
            form, wait = {"sources": sources}, {"Prefer": "wait=60"}
            reply = client.post("/v1/separations", files=upload, data=form, headers=wait)
            end = perf_counter()
            if reply.json()["status"] != "succeeded":
                raise SystemExit(f"The job did not succeed within a minute: {reply.text}")
            return middle - start, end - middle

        turn()  # Warms the Python call.
        return [turn() for _ in range(repeats)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the service against the Python call.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--sources", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()

    print(f"Medians of {arguments.repeats}. The target is at most {TARGET_SECONDS} s added.\n")
    print("| Mode | Python call | Service | Ratio | Added | Most added |\n" + "|---" * 6 + "|")
    for mode in ("embedded", "celery"):
        turns = measure(mode, arguments.file, arguments.sources, arguments.repeats)
        call, service = map(median, zip(*turns, strict=True))
        added = [theirs - ours for ours, theirs in turns]
        print(
            f"| {mode} | {call:.3f} s | {service:.3f} s | {service / call:.2f} "
            f"| {median(added):.3f} s | {max(added):.3f} s |"
        )


if __name__ == "__main__":
    main()
