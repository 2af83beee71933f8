"""Each turn as a clip for a speech recogniser."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from unmingle.audio.blocks import at_rate
from unmingle.audio.pcm import pcm_bytes
from unmingle.audio.wav import pcm_header
from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording
from unmingle.base.views import Stretch
from unmingle.schema.turns import CLIP_BITS, CLIP_RATE, CLIPS, OFFSET, Turn

BACKGROUND_DB = -10.0
"""A recogniser does better with some of it, which holds faint speech and hides the gating.
`python -m benchmarks.words` compares gains."""


def write_clips(
    turns: Sequence[Turn],
    voices: Sequence[Recording],
    gain: float,
    folder: Path,
    progress: Progress,
) -> None:
    """`voices` has one channel for each source, on the timeline of the turns."""
    lengths = [round((each.end - each.start) * CLIP_RATE) for each in turns]
    headers = [pcm_header(CLIP_RATE, 1, length, CLIP_BITS) for length in lengths]
    sizes = (len(each) + n * CLIP_BITS // 8 for each, n in zip(headers, lengths, strict=True))
    with (folder / CLIPS).open("xb") as file:
        file.writelines(map(OFFSET.pack, accumulate(sizes, initial=OFFSET.size * (len(turns) + 1))))
        for done, (turn, header, length) in enumerate(zip(turns, headers, lengths, strict=True)):
            voice = voices[turn.source - 1]
            start, stop = (
                min(round(at * voice.rate), voice.length) for at in (turn.start, turn.end)
            )
            file.write(header)
            for block in at_rate(Stretch(voice, start, stop - start), CLIP_RATE, length):
                file.write(pcm_bytes(block, gain, CLIP_BITS))
                progress(Stage.PREVIEWING, done / len(turns))
