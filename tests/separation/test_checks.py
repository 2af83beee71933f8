from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import unmingle
from tests.separation import drawn
from unmingle import stages
from unmingle.base.errors import InputError

MIXTURE = drawn.scene(np.random.default_rng(0), 2, 3, seconds=1).sum(axis=0)
USUAL = stages.ColumnMethod(stages.Ssdc(), stages.PosteriorMean(), stages.Search())


def with_last(value):
    def spoil(array):
        array = array.astype(np.result_type(array, value))
        array[-1, -1] = value
        return array

    return spoil


FAULTS = {
    "swapped axes": (lambda array: array.swapaxes(1, -1).swapaxes(0, 1), "of shape"),
    "a bin short": (lambda array: array[1:], "of shape"),
    "the last axis short": (lambda array: array[..., 1:], "of shape"),
    "nothing": (lambda array: None, "of type object"),
    "text": (lambda array: array.astype(str), "of type <U"),
    "ragged": (lambda array: [array[0], array[1, 1:]], "no array"),
    "NaN": (with_last(np.nan), "NaN|of type float64"),
    "infinity": (with_last(-np.inf), "infinity|of type float64"),
    "too large": (with_last(np.float64(1e200)), "value over|of type float64"),
}
HARMLESS = {
    "by columns": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "lists": lambda array: array.tolist(),
}


def mixing_estimator(change):
    def mine(*given, **named):
        return stages.MixingEstimate(change(stages.Ssdc()(*given, **named).columns))

    return mine


def after(stage, change):
    def mine(*given, **named):
        return change(stage(*given, **named))

    return mine


def refiner(change):
    return after(lambda model, whitening, *_: model.images(whitening.backward), change)


METHODS = [
    ("mixing estimator", lambda change: replace(USUAL, mixing_estimator=mixing_estimator(change))),
    (
        "mixing estimator",
        lambda change: replace(
            USUAL, mixing_estimator=stages.Bayes(10, start=mixing_estimator(change))
        ),
    ),
    (
        "mixing estimator",
        lambda change: replace(
            USUAL, mixing_estimator=stages.MlGradient(1, start=mixing_estimator(change))
        ),
    ),
    (
        "source estimator",
        lambda change: replace(USUAL, source_estimator=after(stages.PosteriorMean(), change)),
    ),
    ("aligner", lambda change: replace(USUAL, aligner=after(stages.Search(), change))),
    ("aligner", lambda change: stages.Spatial(after(stages.Search(), change))),
    ("refiner", lambda change: stages.Spatial(refiner=refiner(change))),
]


def separated(method):
    return unmingle.separate(MIXTURE, 8000, 3, method).images


def refusal(method):
    with pytest.raises(InputError) as raised:
        separated(method)
    assert raised.value.code == "invalid_stage"
    return raised


@pytest.mark.parametrize(("role", "method"), METHODS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_array_is_refused_with_the_stages_name(role, method, fault):
    spoil, words = FAULTS[fault]
    refusal(method(spoil)).match(f"^The {role} mine returned .*({words})")


@pytest.mark.parametrize(("role", "method"), METHODS)
def test_layout_and_precision_do_not_matter(role, method):
    expected = separated(method(np.asarray))
    for change in HARMLESS.values():
        np.testing.assert_array_equal(separated(method(change)), expected)


@pytest.mark.parametrize("order", [[0, 1, 1], [0, 1, 3], [-1, 0, 1], [0, 1, 2**40]])
def test_an_order_must_hold_each_source_once(order):
    def mine(cues, *, rng, progress):
        return [[0, 1, 2]] * (len(cues.shares) - 1) + [order]

    refusal(stages.Spatial(mine)).match(r"aligner mine returned the order .* for bin \d+")


def test_columns_must_come_in_an_estimate_and_at_unit_length():
    bare = after(stages.Ssdc(), lambda estimate: estimate.columns)
    refusal(replace(USUAL, mixing_estimator=bare)).match("ndarray, which has no `columns`")
    long = mixing_estimator(lambda columns: 2 * columns)
    refusal(replace(USUAL, mixing_estimator=long)).match("a column of length 2")


def test_a_source_estimator_is_checked_on_every_block():
    faults = iter([np.asarray, with_last(np.nan)])
    late = after(stages.PosteriorMean(), lambda sources: next(faults)(sources))
    refusal(replace(USUAL, source_estimator=late)).match("source estimator mine")


@pytest.mark.parametrize("diagnostics", [None, {"sampler": "fine"}])
def test_diagnostics_must_fit_the_metrics(diagnostics):
    odd = after(stages.Ssdc(), lambda estimate: replace(estimate, diagnostics=diagnostics))
    refusal(replace(USUAL, mixing_estimator=odd)).match("mine returned diagnostics")


def test_a_method_must_be_a_name_or_stages():
    with pytest.raises(InputError, match=r"^method: "):
        unmingle.separate(MIXTURE, 8000, method=SimpleNamespace(fit=None))
