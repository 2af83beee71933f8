"""The simulated rooms obey acoustics that can be worked out by hand."""

import numpy as np
import pytest
from scipy import signal

from simulation.arrays import RATE
from simulation.hybrid import Shading, diffuse_noise, hybrid_responses
from simulation.layout import Ranges, draw_layout
from simulation.room import LATENCY, Layout, Room, image_source_responses, measured_rt60

SIZE = np.array([6, 5, 3.0])
MICROPHONES = np.array([[2.5, 2.4, 1.4], [3.1, 2.4, 1.4]])
POSITIONS = np.array([[1.6, 2.4, 1.4], [3.9, 3.3, 1.6]])
"""The first is in line with the microphones."""
DISTANCES = np.linalg.norm(POSITIONS[:, None] - MICROPHONES, axis=2)


def layout(rt60):
    return Layout(Room.with_rt60(SIZE, rt60), MICROPHONES, POSITIONS)


def hybrid(layout, *shading):
    return hybrid_responses(np.random.default_rng(0), layout, *shading)


def direct_sound(responses, source, channel):
    arrival = LATENCY + round(DISTANCES[source, channel] / 343 * RATE)
    return responses[source, arrival - 20 : arrival + 20, channel]


@pytest.mark.parametrize("simulate", [image_source_responses, hybrid])
def test_the_direct_sound_is_delayed_and_weakened_by_its_distance(simulate):
    responses = simulate(layout(0.15))
    arrivals = np.abs(responses).argmax(axis=1) - LATENCY
    np.testing.assert_allclose(arrivals, DISTANCES / 343 * RATE, atol=0.5)
    for (source, channel), distance in np.ndenumerate(DISTANCES):
        amplitude = np.linalg.norm(direct_sound(responses, source, channel))
        assert amplitude == pytest.approx(1 / distance, rel=0.05)


@pytest.mark.parametrize("rt60", [0.2, 0.6])
def test_a_hybrid_room_has_its_rt60_at_1_khz(rt60):
    band = signal.butter(4, [800, 1300], "bandpass", fs=RATE, output="sos")
    responses = signal.sosfilt(band, hybrid(layout(rt60)), axis=1)
    assert measured_rt60(responses) == pytest.approx(rt60, rel=0.15)


@pytest.mark.parametrize("rt60", [0.15, 0.3])
def test_an_image_source_room_rings_somewhat_longer_than_eyrings_formula_says(rt60):
    assert rt60 < measured_rt60(image_source_responses(layout(rt60))) < 1.6 * rt60


@pytest.mark.parametrize(("corner_hz", "gains"), [(1, [0.2, 0.2]), (1000, [0.6, 0.31])])
def test_shading_weakens_only_the_far_microphone(corner_hz, gains):
    """The gains are at 1 and 6 kHz."""
    plain, shaded = hybrid(layout(0.1)), hybrid(layout(0.1), Shading(0.8, corner_hz))
    for channel, expected in enumerate([[1, 1], gains]):
        before, after = (np.fft.rfft(direct_sound(x, 0, channel), RATE) for x in (plain, shaded))
        np.testing.assert_allclose(abs(after / before)[[1000, 6000]], expected, atol=0.05)


def test_diffuse_noise_has_unit_power_and_the_coherence_of_a_diffuse_field():
    rng, pair = np.random.default_rng(0), np.array([[0, 0, 0], [0.1, 0, 0]])
    noise = np.concatenate([diffuse_noise(rng, pair, 4096) for _ in range(40)])
    frequencies, cross = signal.csd(*noise.T, RATE, nperseg=128, detrend=False)
    coherence = cross / signal.welch(noise[:, 0], RATE, nperseg=128, detrend=False)[1]
    assert noise.var() == pytest.approx(1, rel=0.03)
    np.testing.assert_allclose(coherence, np.sinc(2 * frequencies * 0.1 / 343), atol=0.12)


@pytest.mark.parametrize("seed", range(6))
def test_a_drawn_layout_has_the_aperture_the_rt60_and_the_angles_that_were_asked_for(seed):
    rng, ranges = np.random.default_rng(seed), Ranges((6, 6, 3), (8, 8, 3), least_angle=30)
    drawn = draw_layout(rng, ranges, channels=4, sources=4, aperture=0.5, rt60=0.4)
    spans = np.linalg.norm(drawn.microphones[:, None] - drawn.microphones, axis=2)
    around = (drawn.positions - drawn.microphones.mean(axis=0)) @ [1, 1j, 0]
    angles = np.abs(np.angle(around[:, None] / around, deg=True))[np.triu_indices(4, 1)]
    assert (spans.max(), drawn.room.rt60) == pytest.approx((0.5, 0.4))
    assert angles.min() >= 30


def test_more_sources_than_fit_around_the_array_are_refused():
    with pytest.raises(ValueError, match="don't fit"):
        draw_layout(np.random.default_rng(0), Ranges(), channels=2, sources=9, aperture=1, rt60=0.3)
