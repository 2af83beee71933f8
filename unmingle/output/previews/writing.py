"""Making the previews: one pass to sketch the tracks and find their peak, and one to encode."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from unmingle.audio.writing import Append
from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, between
from unmingle.output.previews.mp3 import mp3
from unmingle.output.previews.overview import Sketch
from unmingle.output.previews.stereo_pair import Stereo
from unmingle.schema.previews import OUTLINE, Outline, audio_name, picture_name

PEAK = 0.89
"""Where the gain puts the highest sample of all tracks. It leaves 1 dB for the codec's error."""

_STRETCH = 2**17
_SKETCHED = 0.2


def write_previews(tracks: Sequence[Stereo], folder: Path, progress: Progress) -> None:
    """Write the files of the mixture, which comes first, and of each source."""
    names = ["mixture", *map(str, range(1, len(tracks)))]
    rate, length = tracks[0].recording.rate, tracks[0].recording.length
    # Left in this order, the threads end before their files are closed.
    with ExitStack() as files, ThreadPoolExecutor(thread_count()) as pool:

        def side_by_side(steps: Sequence[Callable[[int, int], None]], report: Progress) -> None:
            for start in range(0, length, _STRETCH):
                stop = min(start + _STRETCH, length)
                for future in [pool.submit(step, start, stop) for step in steps]:
                    future.result()
                report("previewing", stop / length)

        sketches = [Sketch(track) for track in tracks]
        side_by_side([sketch.add for sketch in sketches], between(progress, 0, _SKETCHED))
        peak = max(float(sketch.peaks.max()) for sketch in sketches) or 1.0
        loudest = max(float(sketch.magnitudes.max()) for sketch in sketches) or 1.0
        pictures = pool.map(lambda sketch: sketch.picture(loudest), sketches)

        def encode(track: Stereo, append: Append, start: int, stop: int) -> None:
            append(track.read(start, stop) / (peak / PEAK))

        encoders = [
            partial(encode, track, files.enter_context(mp3(folder / audio_name(name), rate)))
            for name, track in zip(names, tracks, strict=True)
        ]
        side_by_side(encoders, between(progress, _SKETCHED, 1))
        for name, picture in zip(names, pictures, strict=True):
            (folder / picture_name(name)).write_bytes(picture)

    peaks = [(sketch.peaks.astype(float) / peak).round(3).tolist() for sketch in sketches]
    outline = Outline(
        seconds=length / rate, top_hz=sketches[0].top_hz, peaks=dict(zip(names, peaks, strict=True))
    )
    (folder / OUTLINE).write_text(outline.model_dump_json(), encoding="utf-8")
