from unmingle.base import stopwatch


def test_adds_up_each_stage_and_never_lets_the_fraction_fall(monkeypatch):
    monkeypatch.setattr(stopwatch, "perf_counter", iter([10, 10, 11, 13, 17, 25]).__next__)
    calls = []
    watch = stopwatch.Stopwatch(lambda *call: calls.append(call), "a")
    watch("b", 0.5)
    watch("a", 0.4)
    watch("c", 0.6)
    assert watch.finish() == {"a": 2, "b": 1, "c": 12, "total": 15}
    assert calls == [("a", 0), ("b", 0.5), ("a", 0.5), ("c", 0.6), ("c", 1)]
