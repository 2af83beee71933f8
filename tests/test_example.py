import numpy as np
import soundfile

from unmingle import example


def test_the_images_sum_exactly_to_the_mixture():
    mixture, rate = soundfile.read(example.MIXTURE)
    images = [soundfile.read(path)[0] for path in example.SOURCES]
    assert (rate, mixture.shape[1]) == (16000, 2)
    np.testing.assert_array_equal(np.sum(images, axis=0), mixture)


def test_the_files_stay_under_a_megabyte():
    assert sum(path.stat().st_size for path in (example.MIXTURE, *example.SOURCES)) < 1_000_000
