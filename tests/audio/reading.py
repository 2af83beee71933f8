"""Reading a file's bytes as a job does, and judging what comes out."""

import io

import numpy as np
import pytest

from tests.audio.encoded import SOUND
from unmingle.audio.files import AudioFile
from unmingle.audio.scratch import decoded
from unmingle.base.errors import InputError
from unmingle.base.progress import unreported


def as_file(content, name="take.wav"):
    return AudioFile(name, io.BytesIO(content))


def read_whole(content, admit=list, progress=unreported):
    """The samples, and what `admit` makes of the true headers."""
    with decoded([as_file(content)], admit, None, progress) as ([recording], verdict):
        return recording.read(0, recording.length), verdict


def read(content):
    """The samples, and the codes of the warnings."""
    samples, [header] = read_whole(content)
    return samples, [each.code for each in header.warnings]


def refusal(content, *arguments):
    with pytest.raises(InputError) as raised:
        read_whole(content, *arguments)
    assert "take.wav" in raised.value.detail
    return raised.value


def assert_read_as(content, sound=SOUND, warnings=()):
    samples, found = read(content)
    np.testing.assert_array_equal(samples, sound)
    assert found == list(warnings)


def assert_close(samples, sound=SOUND, padding=2048):
    """A shift of one sample, or another channel's sound, leaves more error than this allows."""
    assert 0 <= len(samples) - len(sound) <= padding
    errors = np.linalg.norm(samples[: len(sound)] - sound, axis=0)
    assert (errors <= 0.2 * np.linalg.norm(sound, axis=0)).all()
