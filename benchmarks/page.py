"""The page on a long job and on one of 10 s, in Chromium: opening it, and zooming to one second.

Both are really separated. A step ends when every lane in sight is drawn in full detail. With
`--picture`, it only takes the README's picture of the example.
"""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, sync_playwright

import unmingle
from benchmarks import contest, long
from benchmarks.conversations import meeting
from tests.acceptance.processes import Installation
from unmingle import example

_REPEATS = 15
_WINDOW = {"width": 1280, "height": 1100}
_DRAWN = """async () => {
    const inked = (canvas) =>
        canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    const done = () =>
        document.querySelector(".picture[aria-busy=false]") &&
        !document.querySelector(".picture:not([aria-busy=false])") &&
        inked(document.querySelector(".spectrogram"));
    do await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
    while (!done());
    return performance.now();
}"""
_ZOOM = """(time) => {
    const slider = document.querySelector("[aria-label=Position]");
    slider.value = time;
    slider.dispatchEvent(new Event("input"));
    const began = performance.now();
    for (let step = 0; step < 14; step++)
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "+", bubbles: true }));
    return began;
}"""
_BYTES = (
    "performance.getEntriesByType('resource').reduce((sum, each) => sum + each.encodedBodySize, 0)"
)


def visit(browser: Browser, url: str, job: unmingle.Job, share: float) -> tuple[float, ...]:
    """The milliseconds to open it with an empty cache, those to zoom, and the megabytes fetched."""
    with browser.new_context(viewport=_WINDOW) as context:
        page = context.new_page()
        page.goto(f"{url}/#/jobs/{job.id}", wait_until="commit")
        opened = page.evaluate(_DRAWN)
        began = page.evaluate(_ZOOM, share * job.input.seconds)
        return opened, page.evaluate(_DRAWN) - began, page.evaluate(_BYTES) / 1e6


def rows(browser: Browser, url: str, jobs: list[unmingle.Job]) -> Iterator[list[str]]:
    shares = np.random.default_rng(0).random(_REPEATS)
    medians = np.median([[visit(browser, url, job, at) for job in jobs] for at in shares], axis=0)
    for name, (short, lasting) in zip(
        ("Opening, ms", "Zooming, ms", "Fetched, MB"), medians.T, strict=True
    ):
        yield [name, f"{short:.4g}", f"{lasting:.4g}", f"{lasting / short:.2f}"]


def take_picture(browser: Browser, url: str, client: unmingle.Client, path: Path) -> None:
    job = client.wait(client.submit(("example.flac", example.MIXTURE.read_bytes())))
    page = browser.new_page(viewport=_WINDOW, device_scale_factor=1.25)
    page.goto(f"{url}/#/jobs/{job.id}?t=11")
    page.evaluate(_DRAWN)
    page.wait_for_load_state("networkidle")
    top, deck = (page.locator(each).bounding_box() for each in (".job-header", ".deck"))
    height = deck["y"] + deck["height"] - top["y"]
    clip = {
        "x": deck["x"] - 20,
        "y": top["y"] - 8,
        "width": deck["width"] + 40,
        "height": height + 20,
    }
    page.screenshot(path=path, clip=clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--picture", type=Path)
    given = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Installation(Path(folder)) as service,
        sync_playwright() as tool,
    ):
        url = str(service.start("embedded").client.base_url).rstrip("/")
        client = service.enter_context(unmingle.Client(url))
        browser = tool.chromium.launch(executable_path=shutil.which("chromium"))
        if given.picture:
            take_picture(browser, url, client, given.picture)
            return
        jobs, path = [], Path(folder, "meeting.wav")
        for seconds in (10, 60 * given.minutes):
            long.write(meeting(given.corpus, seconds, talkers=3, microphones=2), path)
            jobs.append(client.wait(client.submit(path, 3)))
        header = ["Median", "10 s", f"{given.minutes} minutes", "Ratio"]
        contest.print_table("The page", header, rows(browser, url, jobs))


if __name__ == "__main__":
    main()
