"""Making the previews: one pass to draw the tracks and find their level, and one to encode."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from unmingle.audio.writing import Append
from unmingle.base.cpus import thread_count
from unmingle.base.progress import Progress, Stage, part
from unmingle.output.previews.detail import COARSER, COLUMN_FRAMES, detail, levels_of
from unmingle.output.previews.loudness import PEAK, Loudness, full_level
from unmingle.output.previews.mp3 import mp3
from unmingle.output.previews.overview import Overview
from unmingle.output.previews.stereo_pair import StereoPair
from unmingle.schema.previews import OUTLINE, Outline, audio_name, detail_name, picture_name

_FRAME_SECONDS = 0.016
_STRETCH_FRAMES = 3 * COARSER * COLUMN_FRAMES


def write_previews(named: Mapping[str, StereoPair], folder: Path, progress: Progress) -> None:
    """Write the files of each track. The mixture comes first."""
    names, tracks = list(named), list(named.values())
    rate, length = tracks[0].recording.rate, tracks[0].recording.length
    frame = round(_FRAME_SECONDS * rate)
    starts = range(0, length, _STRETCH_FRAMES * frame)
    stretches = list(zip(starts, [*starts[1:], length], strict=True))
    overviews, levels = [Overview(track) for track in tracks], levels_of(length, frame, rate)
    # Left in this order, the threads end before their files are closed.
    with ExitStack() as files, ThreadPoolExecutor(thread_count()) as pool:
        peaks = []
        for start, stop in stretches:
            drawn = [pool.submit(each.add, start, stop, frame) for each in overviews]
            peaks.append(np.max([each.result() for each in drawn], axis=0))
            part(progress, 0, 2)(Stage.PREVIEWING, stop / length)
        loudness = Loudness.of(np.concatenate(peaks), frame, rate)
        columns = np.max([each.magnitudes.max(axis=1) for each in overviews], axis=0)
        loudest, top_hz = full_level(columns, length / rate), overviews[0].top_hz
        full_shade = loudest * PEAK / loudness.level
        pictures = pool.map(lambda overview: overview.picture(loudest), overviews)

        def encoders(name: str) -> list[Append]:
            made = [mp3(folder / audio_name(name), rate)]
            if levels:
                made.append(detail(folder / detail_name(name), frame, rate, top_hz, full_shade))
            return [files.enter_context(each) for each in made]

        def encode(track: StereoPair, appends: Sequence[Append]) -> None:
            samples = track.read(start, stop) * gains
            for append in appends:
                append(samples)

        outputs = list(map(encoders, names))
        for start, stop in stretches:
            gains = loudness.gains(start, stop)
            list(pool.map(encode, tracks, outputs))
            part(progress, 1, 2)(Stage.PREVIEWING, stop / length)
        for name, picture in zip(names, pictures, strict=True):
            (folder / picture_name(name)).write_bytes(picture)

    scaled = (np.minimum(each.peaks.astype(float) / loudness.level, 1) for each in overviews)
    outline = Outline(
        seconds=length / rate,
        top_hz=top_hz,
        full_shade=full_shade,
        levels=levels,
        peaks={name: each.round(3).tolist() for name, each in zip(names, scaled, strict=True)},
    )
    (folder / OUTLINE).write_text(outline.model_dump_json(), encoding="utf-8")
