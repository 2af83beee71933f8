"""Playback, seeking and the spectrogram in Firefox, by WebDriver."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service

from tests.acceptance.processes import Installation, until
from tests.conftest import installed
from tests.jobs.samples import wav
from tests.page.visitor import INK, finished
from tests.podcast import RATE, podcast
from tests.servers import HOST, free_port, program


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = installed(program, "firefox-esr")
    options.add_argument("--headless")
    options.add_argument("--width=1280")
    options.add_argument("--height=1000")
    # Whatever it would ask of its makers goes to a proxy that isn't there.
    nowhere = f"{HOST}:{free_port()}"
    options.proxy = webdriver.Proxy({"httpProxy": nowhere, "sslProxy": nowhere})
    options.set_preference("media.cubeb.force_mock_context", True)  # There may be no loudspeaker.
    options.timeouts = {"implicit": 60_000}
    with webdriver.Firefox(options, Service(installed(program, "geckodriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def talk(firefox, tmp_path_factory):
    """Its page's address, and its first source's preview."""
    images, noise = podcast()
    with Installation(tmp_path_factory.mktemp("firefox")) as service:
        client = service.start("embedded").client
        job = finished(service, wav(images.sum(axis=0) + noise), method="spatial")
        preview = client.get(f"/v1/separations/{job['id']}/previews/1/audio").content
        yield client.base_url.copy_with(path="/"), job["id"], soundfile.read(BytesIO(preview))[0]


def show(firefox, talk, place):
    home, job_id, _ = talk
    firefox.get(str(home))
    firefox.execute_script(Path(__file__).with_name("probe.js").read_text())
    firefox.execute_script("location.hash = arguments[0]", f"#/jobs/{job_id}?{place}")
    return firefox.find_element(By.CSS_SELECTOR, "[aria-label='Source 1'] .picture")


def test_it_plays_the_right_sound_after_a_seek(firefox, talk):
    preview = talk[2].mean(axis=1)
    loudest = np.convolve(preview[::16] ** 2, np.ones(2000), "valid").argmax() / 1000
    picture = show(firefox, talk, "solo=1")
    offset = (loudest / 22 - 0.5) * picture.size["width"]
    webdriver.ActionChains(firefox).move_to_element_with_offset(
        picture, offset, 0
    ).click().perform()
    position = firefox.find_element(By.CSS_SELECTOR, "[aria-label=Position]")
    assert float(position.get_property("value")) == pytest.approx(loudest, abs=0.1)
    firefox.find_element(By.CSS_SELECTOR, "[aria-label=Play]").click()

    def heard_and_shown():
        script = "return [probe.output()[1], arguments[0].valueAsNumber]"
        output, shown = firefox.execute_script(script, position)
        return np.std(output) > 0.02 and (np.array(output), shown)

    until(lambda: float(position.get_property("value")) > loudest + 0.3, 30)  # Past the fade.
    output, shown = until(heard_and_shown, 30)
    sizes = np.sqrt(np.convolve(preview**2, np.ones(len(output)), "valid") + 1e-6)
    start = (np.correlate(preview, output, "valid") / sizes).argmax()
    assert np.corrcoef(preview[start:][: len(output)], output)[0, 1] > 0.99
    assert (start + len(output)) / RATE == pytest.approx(shown, abs=0.15)
    assert loudest < shown < loudest + 4


@pytest.mark.parametrize("view", [(0, 22), (13, 16)])
def test_the_spectrogram_has_ink_where_its_source_sounds(firefox, talk, view):
    picture = show(firefox, talk, "view={}-{}".format(*view))
    canvas = picture.find_element(By.CLASS_NAME, "spectrogram")
    until(lambda: picture.get_attribute("aria-busy") == "false", 30)
    script = f"return ({INK})(arguments[0])"
    columns = until(lambda: any(ink := firefox.execute_script(script, canvas)) and ink, 30)
    sound = talk[2][view[0] * RATE : view[1] * RATE]
    drawn, true = (
        [each.mean() for each in np.array_split(x, 30)] for x in (np.array(columns), np.abs(sound))
    )
    assert np.corrcoef(drawn, true)[0, 1] > 0.8
