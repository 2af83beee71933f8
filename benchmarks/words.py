"""Whisper's word errors by the clips' share of background, and with `dereverb`.

    pip install -e '.[words]'
    python -m benchmarks.words SPEECH NOISE

It takes held-out conversations of 2 to 4 talkers. Each talker's track, at their nearest microphone,
is cut at their longest true turns. Each is a clip of its own, since the readers' phrases repeat and
Whisper drops repeats at whim. The reference is its own transcript of the dry speech, so it is
model-labelled.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import torch
import transformers
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import unmingle
from benchmarks.contest import print_table
from simulation.arrays import RATE, Signals
from simulation.turns import FRAME
from training.conversations import HELD_OUT_SEED, Material, Talk, draw_talk, is_crowded
from training.optimiser import CPU_HAS_BFLOAT16
from unmingle.base.spans import spans_of
from unmingle.output.clips import BACKGROUND_DB

GAINS_DB = (-np.inf, -20, -10, -5, 0)
_TURNS_EACH, _MARGIN_FRAMES = 2, 10


@cache
def whisper() -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    kinds = transformers.WhisperProcessor, transformers.WhisperForConditionalGeneration
    return tuple(each.from_pretrained("openai/whisper-base") for each in kinds)


def words(tracks: Sequence[Signals], talk: Talk) -> list[list[str]]:
    """Those of each clip."""
    clips = []
    for track, active in zip(tracks, talk.active, strict=True):
        turns = FRAME * spans_of(ndimage.maximum_filter1d(active, 2 * _MARGIN_FRAMES + 1))
        longest = turns[np.argsort(turns[:, 0] - turns[:, 1])[:_TURNS_EACH]]
        clips += [track[start:stop] for start, stop in longest]
    processor, model = whisper()
    clips = [each / max(np.abs(each).max(), 1e-6) * 0.7 for each in clips]
    features = processor(clips, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.autocast("cpu", enabled=CPU_HAS_BFLOAT16):
        tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=60)
    texts = processor.batch_decode(tokens, skip_special_tokens=True)
    return [re.findall(r"[a-z']+", each.lower()) for each in texts]


def errors(true: Sequence[list[str]], found: Sequence[list[str]]) -> float:
    """In percent. A clip has no more errors than words, or one runaway would decide the mean."""
    pairs = [(said, heard or ["-"]) for said, heard in zip(true, found, strict=True) if said]
    rates = [min(jiwer.wer(" ".join(said), " ".join(heard)), 1) for said, heard in pairs]
    return 100 * np.average(rates, weights=[len(said) for said, _ in pairs])


def voices(talk: Talk, *, dereverb: bool) -> list[tuple[Signals, Signals, int]]:
    """For each talker: their image, the background, and their nearest channel."""
    result = unmingle.separate(talk.mixture, RATE, len(talk.images), dereverb=dereverb)
    order = linear_sum_assignment(np.einsum("ntm,ktm->nk", talk.images, result.images), True)[1]
    nearest = [each.nearest_microphone - 1 for each in result.metrics.sources]
    return [(result.images[each], result.background, nearest[each]) for each in order]


def scores(talk: Talk) -> list[float]:
    dry = np.zeros(talk.images.shape[:2])
    for track, phrases in zip(dry, talk.phrases, strict=True):
        for each in phrases:
            track[each.start :][: len(each.speech)] += each.speech[
                : max(len(track) - each.start, 0)
            ]
    plain, dried = (voices(talk, dereverb=each) for each in (False, True))
    tried = [*((plain, each) for each in GAINS_DB), (dried, BACKGROUND_DB)]
    versions = [[talk.mixture[:, n] for *_, n in plain]]
    versions += [[(a + 10 ** (db / 20) * b)[:, n] for a, b, n in found] for found, db in tried]
    true = words(dry, talk)
    return [errors(true, words(each, talk)) for each in versions]


def talks(material: Material) -> Iterator[Talk]:
    drawn = (draw_talk(seed, material) for seed in count(HELD_OUT_SEED) if not is_crowded(seed))
    return (each for each in drawn if 2 <= len(each.images) <= 4)


def rows(material: Material, number: int) -> Iterator[list[str]]:
    table = []
    for talk in islice(talks(material), number):
        table.append(scores(talk))
        yield [talk.name, *(f"{each:.0f}" for each in table[-1])]
    yield ["**Mean**", *(f"{each:.1f}" for each in np.mean(table, axis=0))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--talks", type=int, default=20)
    given = parser.parse_args()
    header = ["Talk", "Microphone", *(f"{each:g} dB" for each in GAINS_DB), "`dereverb`"]
    material = Material.of(given.speech, given.noise, held_out=True)
    print_table("Word errors, %", header, rows(material, given.talks))


if __name__ == "__main__":
    main()
