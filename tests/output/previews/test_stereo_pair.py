import io
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from tests import crowd
from unmingle import Limits
from unmingle.audio.files import AudioFile
from unmingle.base.recording import ArrayRecording
from unmingle.output.previews.stereo_pair import StereoPair, choose_stereo_pairs
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.products import Products
from unmingle.schema.options import Options


def metrics_of(microphones, delays):
    sources = [
        SimpleNamespace(microphone=each, nearest_microphone=nearest, delays_ms=own)
        for each, nearest, own in zip(microphones, (3, 2, 1), delays, strict=False)
    ]
    return SimpleNamespace(sources=sources, tracks=sources, clocks=None)


@pytest.mark.parametrize(
    ("microphones", "delays", "channels"),
    [
        ([None, None], [0, 0.1, 0.2, 0.3], [(0, 3)] * 3),
        ([None, None], [None, 0, 3, None], [(1, 2)] * 3),
        ([3, 3], [0, 3, 3, 3], [(2,)] * 3),
        ([4, 2], [0, 0.1, 0.2, 0.3], [(0, 3), (3,), (1,)]),
        ([None, None], [0, 3, 3, 3], [(1, 2), (2,), (1,)]),
    ],
    ids=["small array", "pair", "one delivered", "nearest delivered", "far apart"],
)
def test_where_tracks_are_heard(microphones, delays, channels):
    assert choose_stereo_pairs(metrics_of(microphones, [delays] * 2)) == channels


def test_recorders_are_heard_in_step_on_the_timeline_of_who_spoke_when(tmp_path):
    audio, rate = soundfile.read(crowd.MIXTURE)
    files = [AudioFile(name, io.BytesIO()) for name in ("late", "early")]
    for file, samples in zip(files, [audio[rate:, 0], audio[:, 1]], strict=True):
        soundfile.write(file.stream, samples, rate, format="WAV")
        file.stream.seek(0)
    separate_files(files, [], Options(sources=3), tmp_path, limits=Limits(), products=Products.ALL)

    mixture, *sources = (
        soundfile.read(tmp_path / f"preview_{name}.mp3")[0] for name in ["mixture", 1, 2, 3]
    )
    audio[:rate, 0] = 0
    for each, microphone in zip(mixture[: len(audio)].T, audio.T, strict=True):
        lags = range(-rate // 200, rate // 200)  # Lining up centres the talkers' delays.
        assert max(np.corrcoef(np.roll(each, lag), microphone)[0, 1] for lag in lags) > 0.95
    assert np.linalg.norm(sum(sources) - mixture) < 0.2 * np.linalg.norm(mixture)


def test_the_mixture_has_a_party_whom_only_a_middle_channel_holds():
    mixture, *_ = choose_stereo_pairs(metrics_of([None] * 3, np.where(np.eye(3), 0, None)))
    heard = StereoPair(ArrayRecording(np.eye(3, dtype=np.float32), 8000), mixture).read(0, 3)
    np.testing.assert_allclose(np.square(heard), [[1, 0.5, 0], [0, 0.5, 1]], atol=1e-6)
