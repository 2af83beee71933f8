"""Separates the room's channels, and routes each other channel to the track that it belongs in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, Samples, blocks
from unmingle.base.views import Channels
from unmingle.dsp.stft import Stft
from unmingle.pipeline.admission import Admission, possible_counts
from unmingle.pipeline.provenance import no_method
from unmingle.pipeline.separation import Separation, fit_room
from unmingle.schema.options import MAX_SOURCES, Options
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.separation.plan import Plan
from unmingle.separation.registry import resolve, spec_of
from unmingle.separation.spec import Sound
from unmingle.separation.talkers.counting import likeliest
from unmingle.separation.talkers.found import Talkers
from unmingle.sync.restoring import recent_shares
from unmingle.sync.wiring import Wiring


def fit_channels(
    recording: Recording,
    wiring: Wiring,
    admission: Admission,
    method: Method | None,
    progress: Progress,
) -> Separation:
    """The isolated sources follow the room's. If there are too few tracks, they share the last."""
    if len(wiring.room) == recording.channels:
        return fit_room(recording, wiring.band, admission, method, progress)
    options, isolated = admission.options, len(wiring.isolated)
    if wiring.room:
        heard = Channels(recording, wiring.room)
        room = fit_room(heard, wiring.band, _without(admission, isolated), method, progress)
        chances = np.pad(room.talkers.chances, (isolated, 0))
    else:
        room, chances = _nobody(recording, options, wiring.spoken), np.eye(isolated)[-1]
    chances = np.pad(chances, (0, MAX_SOURCES))
    chances = np.r_[chances[: MAX_SOURCES - 1], chances[MAX_SOURCES - 1 :].sum()]
    count = likeliest(chances, possible_counts(options))
    admission.recheck(options.model_copy(update={"sources": count.sources}))
    present = min(room.talkers.present + isolated, count.sources)
    tracks = [min(room.talkers.present + number, present - 1) for number in range(isolated)]
    routes = _Routes(recording, wiring, room, tracks, count.sources)
    bounds = options.model_dump(include={"min_sources", "max_sources"})
    return replace(
        room,
        options=room.options.model_copy(update={"sources": count.sources, **bounds}),
        talkers=replace(room.talkers, present=present, count=count, chances=chances),
        mixing=routes.mixing,
        blocks=routes.blocks,
        off={wiring.room[number]: spans for number, spans in room.off.items()},
        untouched=[n for n in tracks if tracks.count(n) == 1 and n >= room.talkers.present],
    )


@dataclass(frozen=True)
class _Routes:
    recording: Recording
    wiring: Wiring
    room: Separation
    tracks: Sequence[int]
    """Of the isolated sources."""
    sources: int

    @property
    def mixing(self) -> Mixing:
        known, inside = self.room.mixing, np.array(self.wiring.room, int)
        present = min(self.room.talkers.present, self.sources)
        columns = np.zeros((len(known.columns), self.recording.channels, self.sources), complex)
        for track, channels in zip(self.tracks, self.wiring.isolated, strict=True):
            columns[:, channels, track] = len(channels) ** -0.5
        covariances = columns.mT[..., None] * columns.mT[..., None, :]
        columns[:, inside, :present] = known.columns[..., :present]
        if known.covariances is None:
            return replace(known, columns=columns)
        covariances[:, :present, inside[:, None], inside] = known.covariances[:, :present]
        return replace(known, columns=columns, covariances=covariances)

    def blocks(self, progress: Progress) -> Iterator[Samples]:
        """A mix is shared as the tracks sound. The background takes what is foreign."""
        wiring, room, start = self.wiring, self.room, 0
        filled = np.array([*range(room.talkers.present), *[-1] * room.has_background], int)[:, None]
        sounding = np.union1d(filled, np.array(self.tracks, int))[:, None]
        rest = [-1] if room.has_background else sounding
        for block in room.blocks(progress):
            whole = self.recording.read(start, start := start + block.shape[1]).T
            images = np.zeros((self.sources + room.has_background, *whole.shape), np.float32)
            images[filled, list(wiring.room)] = block[filled.ravel()].mT
            for track, channels in zip(self.tracks, wiring.isolated, strict=True):
                images[track, list(channels)] = whole[list(channels)]
            if wiring.mixes:
                shares = recent_shares(
                    np.linalg.norm(images[sounding], axis=2), self.recording.rate
                )
                images[sounding, list(wiring.mixes)] = shares * whole[list(wiring.mixes)]
            for channel in wiring.foreign:
                images[rest, channel] = whole[channel] / len(rest)
            yield images.mT


def _without(admission: Admission, isolated: int) -> Admission:
    """For the room, which has one source at least. Known turns may be those of isolated ones."""
    if not isolated:
        return admission
    options, counts = admission.options, admission.options.counts
    least, most = (max(each - isolated, 1) for each in (counts[0], counts[-1]))
    bounds = {"min_sources": least, "max_sources": most} if least < most else {"sources": least}
    return replace(admission, options=options.model_copy(update=bounds), activity=None)


def _nobody(recording: Recording, options: Options, spoken: bool) -> Separation:
    """A room with no channels and no sources."""
    counted = options.model_copy(update={"sources": options.count})
    options = resolve(counted, recording.channels, Sound(recording.length / recording.rate))
    spec = spec_of(options)
    plan = Plan(recording.rate, 0, recording.length, 0, spec.window_ms, spec.hop_ms)
    columns = np.zeros((plan.bins, 0, 0), complex)
    frequencies = Stft(plan.rate, plan.window, plan.hop).frequencies
    mixing = Mixing(
        frequencies, plan.window, columns, columns[..., None] if spec.full_rank else None
    )

    def silence(progress: Progress) -> Iterator[Samples]:
        for block, fraction in blocks(recording):
            progress(Stage.SEPARATING, fraction)
            yield np.zeros((1, len(block), 0), np.float32)

    talkers = replace(Talkers.all_at_once(0), spoken=spoken)
    return Separation(options, talkers, mixing, spec.full_rank, spoken, no_method(), silence)
