"""A job from files to files: decode and synchronise, run the steps, and write the results."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from unmingle.audio.files import AudioFile, Header
from unmingle.audio.originals import Original
from unmingle.audio.scratch import decoded
from unmingle.base.progress import Progress, Stage, part, unreported
from unmingle.base.recording import Recording
from unmingle.base.tracker import Tracker
from unmingle.base.views import Joined, with_length
from unmingle.dsp.resampling import Upsampled
from unmingle.evaluation import bss_eval
from unmingle.output.delivery import keeps_images
from unmingle.output.results import name_own_files, write_reports
from unmingle.pipeline.admission import Admission, admit_headers, admit_scoring, resampled_length
from unmingle.pipeline.drafts import Drafts
from unmingle.pipeline.products import (
    Products,
    make_clips,
    make_own_files,
    make_previews,
    make_tracks,
)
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
    products: Products = Products.TRACKS,
) -> Metrics:
    """Write the products, the metrics and who spoke when into an empty folder.

    `activity` is an RTTM of known turns. Raises InputError. After any error, what is in the folder
    is of no use.
    """
    files, count, tracker = [*audio, *references], len(audio), tracker or Tracker()
    if options.microphone != "own":
        products &= ~Products.OWN_FILES
    expect_steps(tracker, options, bool(references))
    tracker.expect(Stage.DECODING, Stage.SYNCHRONIZING)
    if Products.PREVIEWS in products:
        tracker.expect(Stage.PREVIEWING)
    if not keeps_images(options):
        tracker.expect(Stage.ENCODING)
    tracker(Stage.DECODING, 0)

    def admit(headers: Sequence[Header]) -> Admission:
        return admit_headers(headers[:count], headers[count:], options, limits, activity)

    with ExitStack() as stack:
        decoding = stack.enter_context(ExitStack())
        recordings, admission = decoding.enter_context(decoded(files, admit, folder, tracker))
        inputs, names = recordings[:count], [file.name for file in audio]
        if options.join:
            synchronisation = Synchronisation.find([Joined(inputs)], names[:1], folder, tracker)
        else:
            microphones = [_at_rate(each, admission.input.rate) for each in inputs]
            synchronisation = Synchronisation.find(microphones, names, folder, tracker)
        drafts = stack.enter_context(Drafts(folder, admission.input))
        outcome = separate_recording(
            synchronisation, recordings[count:], admission, drafts.new, tracker
        )
        if Products.PREVIEWS in products:
            make_previews(outcome, synchronisation, folder, part(tracker, 0, 5, size=4))
            make_clips(outcome, synchronisation, folder, part(tracker, 4, 5))
        decoding.close()  # The room that the decoded input took is enough for the encoding.
        if Products.OWN_FILES in products:
            originals = [Original.of(file) for file in audio]
            make_own_files(outcome, admission, inputs, originals, folder, tracker)
        if Products.TRACKS in products:
            make_tracks(outcome, admission, drafts, folder, tracker)

    tracker.complete(Stage.ENCODING)
    outcome.metrics.timings = tracker.timings()
    if Products.TRACKS not in products:
        name_own_files(folder, outcome.metrics, names)
    write_reports(folder, outcome.metrics, names[0])
    return outcome.metrics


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
