import numpy as np
import soundfile

import unmingle
from unmingle import example


def test_it_is_a_noisy_conversation_that_comes_apart_unaided():
    mixture, rate = soundfile.read(example.MIXTURE)
    images = np.array([soundfile.read(path)[0] for path in example.SOURCES])
    assert (rate, mixture.shape[1]) == (16000, 2)
    assert 0.1 < (mixture - images.sum(axis=0)).std() / mixture.std() < 0.2
    metrics = unmingle.separate(mixture, rate, references=images).metrics
    assert (len(metrics.sources), metrics.warnings) == (3, [])
    assert min(each.sdr for each in metrics.scores) > 12


def test_the_files_stay_small():
    assert sum(path.stat().st_size for path in (example.MIXTURE, *example.SOURCES)) < 1_300_000
