"""What is predicted. `benchmarks/memory.py` compares the memory with real peaks."""

import numpy as np
import pytest

from tests.audio.scenes import as_file
from tests.separation import drawn
from unmingle.base.errors import InputError
from unmingle.pipeline.admission import admit
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.products import Products
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.registry import resolve


def cost(options, *shape, threads=None):
    return JobCost.of(options, InputFacts.of(*shape), threads=threads)


@pytest.mark.parametrize(
    ("channels", "rate", "seconds", "options"),
    [
        (2, 8000, 0.5, Options(sources=1)),
        (2, 16_000, 18, Options(sources=2, method="mask")),
        (32, 8000, 0.5, Options(sources=2, method="spatial")),
        (9, 8000, 0.5, Options(sources=8, method="bayes", sweeps=30, window_ms=1024)),
    ],
)
def test_the_room_predicted_holds_every_file(tmp_path, channels, rate, seconds, options):
    mixture = drawn.scene(np.random.default_rng(0), channels, 2, seconds, rate).sum(axis=0)
    audio = as_file(mixture, "\N{CJK UNIFIED IDEOGRAPH-20000}" * 200, rate)
    separate_files([audio], [], options, tmp_path, limits=Limits(), products=Products.ALL)
    stored = sum(path.stat().st_size for path in tmp_path.iterdir())
    assert stored <= cost(options, rate, channels, len(mixture)).output_bytes
    assert cost(options, rate, channels, len(mixture)).output_bytes < 2 * stored


def test_a_large_mixing_counts_against_the_limit_on_results():
    """The images take 70 MiB, and the covariances 1.1 GiB."""
    options = resolve(Options(sources=6), 32)
    with pytest.raises(InputError) as refusal:
        cost(options, 192_000, 32, 96_000).check(Limits(max_output_bytes=2**30))
    assert refusal.value.code == "output_too_large"


@pytest.mark.parametrize("threads", ["1", "2", "16", "256"])
@pytest.mark.parametrize(("channels", "sources"), [(2, 3), (2, 8), (8, 8), (32, 4)])
def test_an_hour_at_48_khz_is_admitted_on_any_host(monkeypatch, threads, channels, sources):
    monkeypatch.setenv("UNMINGLE_THREADS", threads)
    options = resolve(Options(sources=sources), channels)
    limits = Limits(max_output_bytes=2**40)
    assert cost(options, 48_000, channels, 3600 * 48_000).check(limits) is None


def test_a_job_admitted_on_few_threads_is_refused_where_it_would_run_on_many(tmp_path, monkeypatch):
    mixture = drawn.scene(np.random.default_rng(0), 2, 3, seconds=30).sum(axis=0)
    options = resolve(Options(sources=3), 2)
    limits = Limits(max_memory_bytes=cost(options, 8000, 2, len(mixture), threads=1).memory_bytes)
    monkeypatch.setenv("UNMINGLE_THREADS", "1")
    admitted = admit([as_file(mixture)], [], options, limits).options
    monkeypatch.setenv("UNMINGLE_THREADS", "16")
    with pytest.raises(InputError, match="UNMINGLE_THREADS at 16") as refusal:
        separate_files([as_file(mixture)], [], admitted, tmp_path, limits=limits)
    assert refusal.value.code == "memory_too_large"


def test_references_count_against_the_limit_on_memory(monkeypatch):
    monkeypatch.setenv("UNMINGLE_THREADS", "1")
    options, silence = Options(sources=1, method="mask"), np.zeros((4000, 32))
    alone = cost(options, 8000, 32, 4000, threads=1).memory_bytes
    limits = Limits(max_memory_bytes=alone)
    admit([as_file(silence)], [], options, limits)
    with pytest.raises(InputError) as refusal:
        admit([as_file(silence)], [as_file(silence)], options, limits)
    assert refusal.value.code == "memory_too_large"
