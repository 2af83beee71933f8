import subprocess
import sys

import numpy as np
import pytest

from tests.audio.scenes import RATE, as_file
from unmingle.base.errors import InputError
from unmingle.pipeline.admission import admit
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.registry import resolve


def blank(name="take.wav", length=RATE, channels=2, rate=RATE):
    return as_file(np.zeros((length, channels)), name, rate, "FLAC", "PCM_16")


def admitted(audio, references=(), **limits):
    return admit(audio, references, Options(sources=3), Limits(**limits))


def refusal(audio, references=(), **limits):
    with pytest.raises(InputError) as raised:
        admitted(audio, references, **limits)
    return raised.value


def test_gives_the_facts_and_resolved_options_and_rewinds():
    file = blank(length=12000)
    admission = admitted([file])
    assert dict(admission.input) == {"rate": RATE, "channels": 2, "samples": 12000, "seconds": 1.5}
    assert admission.options == resolve(Options(sources=3), 2)
    assert admission.warnings == []
    assert file.stream.tell() == 0


def test_stacks_microphones_and_names_the_one_that_is_padded():
    admission = admitted([blank("left", RATE - 9, 1), blank("right", RATE, 1)])
    assert (admission.input.channels, admission.input.samples) == (2, RATE)
    [warning] = admission.warnings
    assert warning.code == "padded_input"
    assert "left" in warning.detail


def test_microphones_at_different_rates_are_admitted_at_the_highest():
    admission = admitted([blank("left", RATE, 1), blank("right", 16000, 1, rate=16000)])
    assert (admission.input.rate, admission.input.samples) == (16000, 16000)
    assert [each.code for each in admission.warnings] == ["resampled_input"]


def test_every_file_must_have_a_supported_rate():
    error = refusal([blank("left", channels=1, rate=4000), blank("right", channels=1)])
    assert (error.code, "left" in error.detail) == ("unsupported_rate", True)


@pytest.mark.parametrize(
    ("shape", "code"),
    [
        ({"channels": 1}, "too_few_channels"),
        ({"length": RATE // 2 - 1}, "too_short"),
        ({"rate": 4000}, "unsupported_rate"),
    ],
)
def test_refuses_what_cannot_be_separated(shape, code):
    assert refusal([blank(**shape)]).code == code


def test_refuses_no_audio():
    assert refusal([]).code == "missing_audio"


@pytest.mark.parametrize(
    ("limit", "reached", "code"),
    [
        ("max_seconds", 2, "too_long"),
        ("max_channels", 3, "too_many_channels"),
        ("max_rate", RATE, "unsupported_rate"),
        (
            "max_output_bytes",
            JobCost.of(Options(sources=3), InputFacts.of(RATE, 3, 2 * RATE)).output_bytes,
            "output_too_large",
        ),
        ("max_reference_channels", 6, "scoring_too_large"),
    ],
)
def test_a_limit_may_be_reached_but_not_passed(limit, reached, code):
    mixture, *references = (blank(length=2 * RATE, channels=3) for _ in range(3))
    admitted([mixture], references, **{limit: reached})
    assert refusal([mixture], references, **{limit: reached - 1}).code == code


def test_refuses_on_predicted_memory():
    assert refusal([blank()], max_memory_bytes=1000).code == "memory_too_large"


@pytest.mark.parametrize("shape", [{"length": RATE + 1}, {"channels": 1}, {"rate": 16000}])
def test_a_reference_of_another_shape_is_refused_by_name(shape):
    error = refusal([blank()], [blank("good"), blank("odd one", **shape)])
    assert error.code == "reference_mismatch"
    assert "odd one" in error.detail


def test_admitting_loads_no_numba():
    program = "import sys, unmingle, unmingle.pipeline.admission; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
