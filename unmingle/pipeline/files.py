"""A job from files to files: decode and synchronise, run the steps, and write the results."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from unmingle.audio.files import AudioFile, Header
from unmingle.audio.scratch import decoded
from unmingle.audio.tracks import Track
from unmingle.audio.writing import wav_track
from unmingle.base.progress import Progress, Stage, unreported
from unmingle.base.recording import Recording
from unmingle.base.tracker import Tracker
from unmingle.base.views import Stack, with_length
from unmingle.dsp.resampling import Upsampled
from unmingle.evaluation import bss_eval
from unmingle.output.delivery import keeps_images
from unmingle.output.previews.stereo_pair import StereoPair, choose_stereo_pairs
from unmingle.output.previews.writing import write_previews
from unmingle.output.results import deliver_images, write_reports
from unmingle.pipeline.admission import Admission, admit_headers, admit_scoring, resampled_length
from unmingle.pipeline.steps import expect_steps, separate_recording
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options
from unmingle.sync.synchronisation import Synchronisation


def separate_files(
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
    folder: Path,
    *,
    limits: Limits,
    activity: AudioFile | None = None,
    tracker: Tracker | None = None,
    previews: bool = False,
) -> Metrics:
    """Write the images, the metrics, the mixing and who spoke when into an empty folder.

    `activity` is an RTTM of known turns. `previews` adds what a page shows and plays.
    Raises InputError. After any error, what is in the folder is of no use.
    """
    files, count, tracker = [*audio, *references], len(audio), tracker or Tracker()
    expect_steps(tracker, bool(references))
    tracker.expect(Stage.DECODING, Stage.SYNCHRONIZING)
    if previews:
        tracker.expect(Stage.PREVIEWING)
    if not keeps_images(options):
        tracker.expect(Stage.ENCODING)
    tracker(Stage.DECODING, 0)

    def admit(headers: Sequence[Header]) -> Admission:
        return admit_headers(headers[:count], headers[count:], options, limits, activity)

    with ExitStack() as stack:
        recordings, admission = stack.enter_context(decoded(files, admit, folder, tracker))
        microphones = [_at_rate(each, admission.input.rate) for each in recordings[:count]]
        mixture, names = Stack(microphones), [file.name for file in audio]
        synchronisation = Synchronisation.find(microphones, names, folder, tracker)

        tracks: list[Track] = []

        def new_track(number: int) -> Track:
            shape = mixture.rate, mixture.channels, mixture.length
            tracks.append(stack.enter_context(wav_track(folder / f"{number}.partial", *shape)))
            return tracks[number]

        outcome = separate_recording(
            synchronisation, recordings[count:], admission, new_track, tracker
        )
        if previews:
            heard: list[Recording] = [mixture, *(tracks[number] for number in outcome.order)]
            chosen = zip(heard, choose_stereo_pairs(outcome.metrics), strict=True)
            pairs = [StereoPair.synchronised(*each, synchronisation) for each in chosen]
            names = [each.stem.removeprefix("source_") for each in outcome.metrics.tracks]
            write_previews(dict(zip(["mixture", *names], pairs, strict=True)), folder, tracker)

    # The decoded input is gone by now, and the room that it took is enough for the encoding.
    metrics = outcome.metrics
    drafts = [folder / f"{number}.partial" for number in outcome.order]
    paths = [folder / metrics.file_name(track) for track in metrics.tracks]
    deliver_images(drafts, paths, outcome.delivery, tracker)
    tracker.complete(Stage.ENCODING)
    metrics.timings = tracker.timings()
    write_reports(folder, metrics, outcome.mixing, audio[0].name)
    return metrics


def evaluate_files(
    references: Sequence[AudioFile],
    estimates: Sequence[AudioFile],
    *,
    limits: Limits,
    progress: Progress = unreported,
) -> bss_eval.Scores:
    """Score files of separated images against files of the true ones. Raises InputError."""
    files, count, tracker = [*references, *estimates], len(references), Tracker(progress)
    tracker.expect(Stage.DECODING, Stage.SCORING)

    def admit(headers: Sequence[Header]) -> None:
        admit_scoring(headers[:count], headers[count:], limits)

    with decoded(files, admit, None, tracker) as (recordings, _):
        recordings = with_length(recordings, recordings[count].length)
        return bss_eval.evaluate(recordings[:count], recordings[count:], tracker)


def _at_rate(recording: Recording, rate: int) -> Recording:
    if recording.rate == rate:
        return recording
    return Upsampled(recording, rate, resampled_length(recording.length, recording.rate, rate))
