import pytest

from unmingle import cost
from unmingle.errors import InputError
from unmingle.limits import Limits
from unmingle.options import METHODS, Options


@pytest.mark.parametrize("method", ["best", *METHODS])
def test_resolving_fills_in_the_defaults_and_is_safe_to_repeat(method):
    resolved = Options.parse({"sources": "3", "method": method}).resolved(2)
    assert resolved.model_dump(exclude_none=True).keys() >= METHODS[resolved.method].keys()
    assert resolved.resolved(2) == resolved


def test_the_hop_follows_the_window():
    assert Options(sources=3, method="ssdc", window_ms=256).resolved(2).hop_ms == 32


@pytest.mark.parametrize(
    ("name", "value"), [("sources", 9), ("beta", "nan"), ("colour", "red"), ("hop_ms", 100)]
)
def test_a_bad_option_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name}: "):
        Options.parse({"sources": 3, "method": "ssdc", name: value}).resolved(2)


def test_too_much_memory_is_refused():
    options = Options(sources=8, window_ms=1024).resolved(32)
    with pytest.raises(InputError, match="shorter window"):
        cost.check(options, 192_000, 32, 192_000 * 600, Limits())
