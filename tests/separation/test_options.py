import json
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pytest
from pydantic import create_model

import unmingle
from unmingle.base.errors import InputError
from unmingle.schema import keywords
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts, Metrics
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.registry import METHODS, resolve
from unmingle.separation.request import OptionsRequest, parse_options
from unmingle.separation.spec import Sound

RELEASED = Path(__file__).parents[1] / "output/metrics-0.1.0.json"


@pytest.mark.parametrize("method", ["best", *METHODS])
def test_resolving_fills_in_the_defaults_and_is_safe_to_repeat(method):
    resolved = resolve(parse_options({"sources": "3", "method": method}), 2, Sound(10))
    assert resolved.settings.keys() == METHODS[resolved.method].model_fields.keys()
    assert resolve(resolved, 2) == resolved


def test_the_best_method_is_refined_which_has_no_choice_of_aligner():
    assert resolve(Options(sources=3), 2).method == "refined"
    with pytest.raises(InputError, match=r"^aligner: refined has no such setting"):
        resolve(Options(sources=3, aligner="sawada"), 2)


@pytest.mark.parametrize("stft", [{"window_ms": 64}, {"window_ms": 256, "hop_ms": 32}])
def test_an_stft_that_the_networks_do_not_know_is_left_to_spatial(stft):
    assert resolve(Options(sources=3, **stft), 2).method == "spatial"
    with pytest.raises(InputError, match="use spatial"):
        resolve(Options(sources=3, method="refined", **stft), 2)


@pytest.mark.parametrize(
    ("seconds", "sources", "window_ms"), [(1, 3, 128), (10, 4, 192), (10, 3, 256), (3600, 8, 256)]
)
def test_a_short_crowded_clip_gets_a_shorter_window(seconds, sources, window_ms):
    assert resolve(Options(sources=sources), 2, Sound(seconds)).window_ms == window_ms


def test_talkers_who_take_turns_get_a_long_window_however_many_they_are():
    assert resolve(Options(sources=12), 2, Sound(60, in_turns=True)).window_ms == 320


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"min_sources": 4, "max_sources": 3}, "min_sources"),
        ({"sources": 2, "min_sources": 3}, "sources"),
        ({"max_sources": 17}, "max_sources"),
        ({"sources": 17}, "sources"),
    ],
)
def test_bounds_that_no_count_meets_are_refused(fields, name):
    with pytest.raises(InputError, match=f"^{name}: "):
        parse_options(fields)


def test_the_hop_follows_the_window():
    assert resolve(Options(sources=3, method="ssdc", window_ms=256), 2).hop_ms == 32


@pytest.mark.parametrize(
    ("name", "value"),
    [("sources", 9), ("beta", "nan"), ("colour", "red"), ("hop_ms", 100), ("sweeps", 50)],
)
def test_a_bad_option_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name}: "):
        resolve(parse_options({"sources": 3, "method": "ssdc", name: value}), 2)


@pytest.mark.parametrize(
    "name", [each for each in OptionsRequest.model_fields if each not in ("join", "dereverb")]
)
@pytest.mark.parametrize(
    "value", [True, False, np.True_, np.array(True), b"1", np.ones(1, int), [1], 1 + 0j]
)
def test_an_option_that_is_neither_a_number_nor_text_is_refused(name, value):
    with pytest.raises(InputError, match=f"^{name}: Input should be a number or text, not "):
        parse_options({"sources": 3, name: value})


@pytest.mark.parametrize("option", [{"sources": True}, {"seed": True}, {"sources": 2.5}])
def test_the_python_call_refuses_them_too(option):
    with pytest.raises(InputError) as refusal:
        unmingle.separate(np.ones((8000, 2)), 8000, **option)
    assert refusal.value.code == "invalid_option"


@pytest.mark.parametrize("kind", [str, float, np.int64, np.uint8, np.float32, np.str_, np.array])
def test_a_number_may_come_as_text_or_from_numpy(kind):
    plain = {"sources": 3, "seed": 7, "microphone": 2, "window_ms": 64, "sweeps": 20}
    given = parse_options({name: kind(value) for name, value in plain.items()})
    assert given.model_dump_json() == Options(**plain | {"window_ms": 64.0}).model_dump_json()


def test_too_much_memory_is_refused():
    options = resolve(Options(sources=8, window_ms=1024), 32)
    with pytest.raises(InputError, match="shorter window"):
        JobCost.of(options, InputFacts.of(192_000, 32, 192_000 * 60)).check(Limits())


@pytest.mark.parametrize(
    ("channels", "sources", "sweeps"), [(2, 3, 500), (2, 4, 2000), (3, 4, 2000)]
)
def test_a_larger_problem_gets_more_sweeps(channels, sources, sweeps):
    assert resolve(Options(sources=sources, method="bayes"), channels).sweeps == sweeps


def test_too_much_work_is_refused_with_the_limit_and_what_to_change():
    options = resolve(Options(sources=8, method="bayes", sweeps=20_000), 4)
    with pytest.raises(InputError, match=r"limit is 5.0e\+11. Use fewer sweeps"):
        JobCost.of(options, InputFacts.of(48_000, 4, 48_000 * 60)).check(Limits())


def test_what_another_version_wrote_is_read_whole_and_refused_only_when_run():
    later = {"sources": 16, "method": "later", "format": "opus", "microphone": "own", "join": True}
    written = json.loads(RELEASED.read_text())
    written |= {"options": written["options"] | later, "talkers": []}
    options = Metrics.model_validate(written).options
    assert later.items() <= options.model_dump().items()
    with pytest.raises(InputError, match="no method later"):
        resolve(options, 2)


def test_the_typed_keywords_are_the_options():
    fields = OptionsRequest.model_fields
    assert {"sources", *get_type_hints(keywords.Submission)} == set(fields)
    assert {"format", "microphone", *get_type_hints(keywords.Debleeding)} == set(fields)
    typed = create_model("Typed", **get_type_hints(keywords.Submission)).model_json_schema()
    known = OptionsRequest.model_json_schema()["properties"]

    def choices(field):
        return {(each["type"], *each.get("enum", [])) for each in field.get("anyOf", [field])}

    for name, field in typed["properties"].items():
        assert choices(field) == choices(known[name]), name
