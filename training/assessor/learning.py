"""Trains the network over the frames, and then the one that hears of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.assessor.examples import Example
from training.assessor.networks import Frames, Wholes
from training.assessor.runs import Values
from training.fitting import fit
from training.optimiser import CPU_HAS_BFLOAT16
from training.to_onnx import write_onnx
from unmingle.diagnostics.assessor.assessor import FILES, RANGE_DB, USEFUL_DB, Assessor

_CUT = 128
_TURNS_WEIGHT = 25
_LEAST_SHARE = 1e-5
_SPREADS_DB = np.geomspace(0.5, 5, 50)
_WIDER_DB = (RANGE_DB[0] - 1, RANGE_DB[1] + 1)


def learn(seen: Sequence[Example], unseen: Sequence[Example], epochs: int, folder: Path) -> str:
    """Returns how well it does on the `unseen` ones, which set only the confidence's spread."""
    folder.mkdir(parents=True, exist_ok=True)
    features = torch.tensor(seen[0].chunks[0].features).float()
    known = torch.tensor(seen[0].circumstances)
    frames = Frames(features.shape[1], known.shape[1])
    _fit_frames(frames, seen, epochs)
    inputs = {"features": (features, [0, 2]), "circumstances": (known, [0])}
    write_onnx(frames, folder / FILES[0], inputs, ["shares", "sounding", "notes"])
    return _train_wholes(seen, unseen, 5 * epochs, folder)


def _train_wholes(
    seen: Sequence[Example], unseen: Sequence[Example], epochs: int, folder: Path
) -> str:
    summaries, held_out = (
        [torch.tensor(assessor(each, folder).summaries()) for each in some]
        for some in (seen, unseen)
    )
    wholes = Wholes(summaries[0].shape[1])
    for member in wholes.members:
        _fit_whole(member, summaries, [torch.tensor(each.sdr) for each in seen], epochs)
    found = torch.cat([wholes.eval()(each)[0] for each in held_out]).detach().numpy()
    true = np.concatenate([each.sdr for each in unseen]).clip(*RANGE_DB)
    margins = (found - USEFUL_DB) * np.sign(true - USEFUL_DB)
    wholes.spread = float(min(_SPREADS_DB, key=lambda each: np.logaddexp(0, -margins / each).sum()))
    inputs = {"summaries": (summaries[0], [0])}
    write_onnx(wholes, folder / FILES[1], inputs, ["sdr", "confidence"])
    return f"{len(true)} held-out tracks: a mean error of {np.abs(found - true).mean():.2f} dB"


def assessor(example: Example, folder: Path) -> Assessor:
    """The product's, once it has heard the example."""
    heard = Assessor(example.circumstances, folder)
    for chunk in example.chunks:
        heard.add(chunk._replace(features=np.float32(chunk.features)))
    return heard


def _fit_frames(network: Frames, examples: Sequence[Example], epochs: int) -> None:
    cuts = [cut for example in examples for cut in _cuts(example)]
    features, known, wanted, targets = (
        torch.from_numpy(np.stack(x)) for x in zip(*cuts, strict=True)
    )

    def loss(batch: Tensor) -> Tensor:
        own, total, error, *speaking = targets[batch].unbind(1)
        with torch.autocast("cpu", enabled=CPU_HAS_BFLOAT16):
            shares, odds, notes = network.outputs(features[batch].float(), known[batch])
        powers = shares.exp() * total, error
        guessed, error = ((x + _LEAST_SHARE * total) * (own > 0) + 1e-9 for x in powers)
        weights = (guessed.detach() + error).sqrt()
        each = ((guessed / error).log().abs() * weights).sum(1) / weights.sum(1)
        summed = (guessed.sum(1) / error.sum(1)).log().abs()
        guess, short = network.tutor((notes * own[:, None]).sum(2) / own.sum(1, keepdim=True)).T
        guesses = (guess - wanted[batch, 0] / 10).abs()
        guesses += 0.5 * functional.softplus(short * (1 - 2 * wanted[batch, 1]))
        guesses *= own.mean(1).clamp(max=1)
        labels = torch.stack(speaking, 2).flatten(1)
        turns = functional.binary_cross_entropy_with_logits(
            odds.float(), labels.nan_to_num(), ~labels.isnan()
        )
        return (each + 0.5 * summed + guesses).mean() + _TURNS_WEIGHT * turns

    fit(network, loss, len(features), batch=32, epochs=epochs, rate=4e-3, decay=0.05)


def _cuts(example: Example) -> list[tuple[Values, ...]]:
    """Of each track where it sounds. The powers are over the track's mean one."""
    features, powers, totals = (np.concatenate(x, -1) for x in zip(*example.chunks, strict=True))
    frames, cuts = len(totals), []
    firsts = np.linspace(0, max(frames - _CUT, 0), -(-frames // _CUT), dtype=int)
    for track, own in enumerate(powers):
        scaled = np.stack([own, totals, example.errors[track]]) / (
            own.mean() + 1e-6 * totals.mean()
        )
        targets = np.vstack([scaled, example.speaking[track].T], dtype=np.float32)
        wanted = np.float32([example.sdr[track].clip(*_WIDER_DB), example.missing > 0])
        for first in firsts:
            kept = np.arange(first, first + _CUT) % frames
            if targets[0, kept].max() > 1e-6:
                cuts.append(
                    (
                        features[track][:, kept],
                        example.circumstances[track],
                        wanted,
                        targets[:, kept],
                    )
                )
    return cuts


def _fit_whole(
    network: nn.Module, summaries: list[Tensor], sdrs: list[Tensor], epochs: int
) -> None:
    inputs = nn.utils.rnn.pad_sequence(summaries, batch_first=True)
    true = nn.utils.rnn.pad_sequence(sdrs, batch_first=True, padding_value=torch.nan)

    def loss(batch: Tensor) -> Tensor:
        """A guess beyond the range is right if the truth is beyond it too."""
        present = ~true[batch].isnan()
        found, wanted = (
            network(inputs[batch], present[..., None].float())[present],
            true[batch][present],
        )
        wanted = torch.where(
            found.detach().clamp(*_WIDER_DB) == wanted.clamp(*_WIDER_DB),
            found.detach(),
            wanted.clamp(*_WIDER_DB),
        )
        return functional.smooth_l1_loss(found, wanted)

    fit(network, loss, len(inputs), batch=64, epochs=epochs, rate=4e-3, decay=0.1)
