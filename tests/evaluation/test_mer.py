import numpy as np

from unmingle.base.recording import ArrayRecording
from unmingle.evaluation.decibels import CAP_DB
from unmingle.evaluation.mer import mer, principal_directions


def at_angles(degrees):
    """Columns (bins, 2, sources) from angles (bins, sources)."""
    radians = np.radians(degrees)
    return np.stack([np.cos(radians), 1j * np.sin(radians)], axis=1)


def off_by(degrees):
    return -20 * np.log10(np.tan(np.radians(degrees)))


def test_each_bin_takes_its_best_order_and_decibels_are_averaged():
    columns = at_angles([[11, 75], [72, 20]]) * [3, -0.1j]
    expected = [off_by([1, 10]).mean(), off_by([5, 2]).mean()]
    np.testing.assert_allclose(mer(columns, 2 * at_angles([[10, 70]] * 2)), expected)


def test_exact_columns_reach_the_cap_in_single_precision():
    true = at_angles([[10, 40, 70]])
    np.testing.assert_equal(mer(true.astype(np.complex64), true), CAP_DB)


def test_spare_columns_on_either_side():
    np.testing.assert_allclose(mer(at_angles([[10, 41, 70]]), at_angles([[40]])), off_by([1]))
    np.testing.assert_allclose(mer(at_angles([[41]]), at_angles([[10, 40]])), [np.nan, off_by(1)])


def test_bins_without_a_true_column_do_not_count():
    true = at_angles([[10, 70]] * 2)
    true[0] = true[:, :, 1] = 0
    np.testing.assert_allclose(mer(at_angles([[60, 13]] * 2), true), [off_by(3), np.nan])


def test_principal_directions_recover_a_gain_and_a_delay():
    source = np.random.default_rng(0).standard_normal(100_000).astype(np.float32)
    image = np.stack([source, 0.5 * np.roll(source, 3)], axis=1)
    references = [ArrayRecording(each, 16000) for each in (image, image * 0)]
    response = np.fft.rfft([[1, 0], [0, 0], [0, 0], [0, 0.5]], 512, axis=0)

    directions = principal_directions(references, 512)

    assert mer(directions[..., :1], response[..., None]) > 50
    np.testing.assert_allclose(np.linalg.norm(directions, axis=1), [[1, 0]] * 257)
