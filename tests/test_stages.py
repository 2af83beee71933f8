import re
from pathlib import Path

import unmingle
from unmingle import stages

PAGE = (Path(__file__).parents[1] / "docs/stages.md").read_text(encoding="utf-8")


def test_the_examples_run_and_rank_as_the_page_says():
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    swapped, informed, linear = (
        unmingle.evaluate(names["references"], names[result].images).sdr.mean()
        for result in ("swapped", "informed", "linear")
    )
    unseparated = unmingle.evaluate(names["references"], [names["audio"] / 3] * 3).sdr.mean()
    assert informed > swapped > unseparated + 3
    assert informed > linear + 2


def test_the_page_names_only_stages_that_are_public():
    named = re.findall(r"^\|[^|]*\| `([A-Z]\w+)` \|", PAGE, re.MULTILINE)
    assert named
    assert set(named) <= set(stages.__all__)
