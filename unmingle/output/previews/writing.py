"""Making the previews: one pass to draw the tracks and find their peak, and one to encode."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from unmingle.audio.writing import Append
from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage, part
from unmingle.output.previews.mp3 import mp3
from unmingle.output.previews.overview import Overview
from unmingle.output.previews.stereo_pair import StereoPair
from unmingle.schema.previews import OUTLINE, Outline, audio_name, picture_name

PEAK = 0.89
"""Where the gain puts the highest sample of all tracks. It leaves 1 dB for the codec's error."""

_STRETCH = 2**17


def write_previews(named: Mapping[str, StereoPair], folder: Path, progress: Progress) -> None:
    """Write the files of each track. The mixture comes first."""
    names, tracks = list(named), list(named.values())
    rate, length = tracks[0].recording.rate, tracks[0].recording.length
    # Left in this order, the threads end before their files are closed.
    with ExitStack() as files, ThreadPoolExecutor(thread_count()) as pool:

        def side_by_side(steps: Sequence[Callable[[int, int], None]], report: Progress) -> None:
            for start in range(0, length, _STRETCH):
                stop = min(start + _STRETCH, length)
                for future in [pool.submit(step, start, stop) for step in steps]:
                    future.result()
                report(Stage.PREVIEWING, stop / length)

        overviews = [Overview(track) for track in tracks]
        side_by_side([overview.add for overview in overviews], part(progress, 0, 2))
        peak = max(float(overview.peaks.max()) for overview in overviews) or 1.0
        loudest = max(float(overview.magnitudes.max()) for overview in overviews) or 1.0
        pictures = pool.map(lambda overview: overview.picture(loudest), overviews)

        def encode(track: StereoPair, append: Append, start: int, stop: int) -> None:
            append(track.read(start, stop) / (peak / PEAK))

        encoders = [
            partial(encode, track, files.enter_context(mp3(folder / audio_name(name), rate)))
            for name, track in zip(names, tracks, strict=True)
        ]
        side_by_side(encoders, part(progress, 1, 2))
        for name, picture in zip(names, pictures, strict=True):
            (folder / picture_name(name)).write_bytes(picture)

    peaks = [(overview.peaks.astype(float) / peak).round(3).tolist() for overview in overviews]
    outline = Outline(
        seconds=length / rate,
        top_hz=overviews[0].top_hz,
        peaks=dict(zip(names, peaks, strict=True)),
    )
    (folder / OUTLINE).write_text(outline.model_dump_json(), encoding="utf-8")
