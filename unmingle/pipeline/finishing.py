"""What the options may do to the images once they are scored: take out echo, and add room tone."""

from collections.abc import Callable, Iterator, Sequence

from unmingle.audio.tracks import Track
from unmingle.base.progress import Progress, Stage, held, part
from unmingle.dsp.blas import one_blas_thread
from unmingle.output.delivery import Image
from unmingle.output.dereverberation import late_echo
from unmingle.output.room_tone import room_tone
from unmingle.schema.metrics import SourceFacts
from unmingle.sync.synchronisation import Synchronisation


def dereverberated(
    images: Sequence[Image],
    sources: Sequence[SourceFacts],
    synchronisation: Synchronisation,
    new_track: Callable[[], Track],
    progress: Progress,
) -> Iterator[Image]:
    """Only speech is changed. A held note is as predictable as an echo, and would go with it."""
    for number, image in enumerate(images):
        if number < len(sources) and sources[number].kind == "speech":
            own = part(progress, number, len(sources))
            yield image.without(_echo(image, synchronisation, new_track(), own))
        else:
            yield image


def with_room_tone(
    images: Sequence[Image],
    gain_db: float,
    seed: int,
    synchronisation: Synchronisation,
    tone: Track,
    progress: Progress,
) -> list[Image]:
    """The last image is the background, and stays as it is."""
    *sources, background = images
    toning = held(progress, Stage.WRITING, 1)
    for block in room_tone(background.recording, synchronisation.own, seed, toning):
        tone.append(block)
    return [*(each.over(tone, gain_db) for each in sources), background]


@one_blas_thread()
def _echo(image: Image, synchronisation: Synchronisation, echo: Track, progress: Progress) -> Track:
    """A channel that is ahead of the others would predict the voice itself, so all are lined up."""
    blocks = late_echo(synchronisation.synchronised(image.recording), image.levels().rms)
    for [block] in synchronisation.restored(each[None] for each in blocks):
        echo.append(block)
        progress(Stage.DEREVERBERATING, echo.length / image.recording.length)
    return echo
