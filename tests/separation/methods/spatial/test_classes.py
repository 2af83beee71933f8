import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.methods.spatial.classes import Classes
from unmingle.separation.methods.spatial.full_rank import Bounds
from unmingle.separation.talkers.found import BACKGROUND


@pytest.mark.parametrize("owners", [[2, 0, 2], [2, 0, BACKGROUND], [BACKGROUND, 1, BACKGROUND]])
def test_the_tracks_from_the_first_talker_on_are_those_of_talkers(rng, owners):
    bounds = Bounds(*np.ones((2, 4), np.float32)) if BACKGROUND in owners else None
    scms = drawn.covariances(rng, 4, 2, 3, echo=0.5).astype(np.complex64)
    classes = Classes(scms, np.ones((3, 16), np.float32), owners, bounds)
    spectra = drawn.spectra(rng, 4, 2, 16)
    model = classes.model(spectra, classes.posteriors(spectra), 0.02, 0)
    talking = model.track_of_class >= model.first_talker
    assert talking.tolist() == [each != BACKGROUND for each in owners]
