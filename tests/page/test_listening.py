"""A finished job in Chromium, against the real service."""

import json
import re
import zipfile
from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
import soundfile
from playwright.sync_api import Error, expect
from scipy.signal import correlate

from tests.acceptance.processes import until
from tests.jobs.samples import speech, wav
from tests.page.visitor import INK, finished
from tests.podcast import BEXT, RATE, chunks_of, podcast, write_bwf

IMAGES, NOISE = podcast()


def decoded(service, track):
    return soundfile.read(BytesIO(service.client.get(track["audio"]).content))[0]


@pytest.fixture(scope="module")
def job(service):
    return finished(service, speech(9))


@pytest.fixture(scope="module")
def talk(service):
    """Long enough for levels of detail. It overlaps at 3.5 and 14.5 s of every 22."""
    mixture = np.tile(IMAGES.sum(axis=0) + NOISE, (7, 1))
    return finished(service, wav(mixture), method="spatial", name="talk.wav")


def ink(visitor, lane, layer):
    """The share of each column of pixels that is painted, once all detail has come."""
    picture = visitor.lane(lane).locator(".picture")
    picture.scroll_into_view_if_needed()
    visitor.page.evaluate(
        "new Promise((done) => setTimeout(() => requestAnimationFrame(done), 50))"
    )
    expect(picture).to_have_attribute("aria-busy", "false")
    canvas = picture.locator(f".{layer}")
    return np.array(until(lambda: any(columns := canvas.evaluate(INK)) and columns, 20))


def test_one_click_plays_the_example_and_then_each_voice_alone(visitor):
    page = visitor.page
    page.goto("/")
    visitor.button("Try the example").click()
    until(lambda: page.evaluate("probe.heard.has('3')"), 60)
    heard = page.evaluate("[...probe.heard]")
    assert [each for each in heard if each and "," not in each] == ["mixture", "1", "2", "3"]
    expect(visitor.lane("Source 1")).to_contain_text(re.compile(r"Speaks \d+ s \(\d+%\).*lean"))
    expect(visitor.lane("Background")).to_be_visible()
    visitor.button("Stop").click()
    visitor.hears()
    visitor.finds_it_accessible()
    assert "image" not in page.locator("body").inner_text().lower()


def test_buttons_and_keys_solo_mute_and_pause_alike(visitor, job):
    page = visitor.page

    def after(action, *tracks):
        visitor.position.fill("1")
        action()
        visitor.hears(*tracks)

    for first in (visitor.button("Solo Mixture").click, lambda: page.keyboard.press("2")):
        page.goto("about:blank")
        visitor.open(job)
        expect(visitor.button("Play")).to_be_visible()
        first()
        until(lambda: page.evaluate("probe.sounding()"), 20)
    visitor.hears("2")
    after(visitor.button("Mute Source 1").click, "2", "3")
    after(visitor.button("Solo Source 1").click, "1")
    page.keyboard.press("Space")
    visitor.hears()
    expect(visitor.button("Solo Source 1")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Space")
    after(lambda: page.keyboard.press("1"), "2", "3")
    after(lambda: page.keyboard.press("Shift+Digit1"), "mixture")
    after(lambda: page.keyboard.press("j"), "1")
    after(visitor.button("Pause").click)

    picture = visitor.lane("Source 2").locator(".picture")
    picture.click(position={"x": picture.bounding_box()["width"] / 2, "y": 20})
    assert visitor.time == pytest.approx(4.5, abs=0.05)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("0:05 / 0:09")).to_be_visible()
    assert not any("/sources/" in url for url in visitor.requests)


def test_the_volume_scales_what_is_heard(visitor, job):
    visitor.open(job, "?loop=1-6&t=1")
    visitor.button("Play").click()
    visitor.hears("mixture")
    visitor.page.get_by_role("slider", name="Volume").fill("0")
    visitor.hears()
    visitor.page.get_by_role("slider", name="Volume").fill("100")
    until(lambda: np.abs(visitor.page.evaluate("probe.output()")[0]).max() > 1, 10)


def test_the_sources_sound_in_step_to_the_sample(visitor, service, job):
    """What each sends to the loudspeakers at one instant lies at one place in its preview."""
    tracks = service.client.get(f"/v1/separations/{job['id']}/previews").json()["tracks"][1:4]
    previews = [decoded(service, track).mean(axis=1) for track in tracks]
    visitor.open(job)
    visitor.position.fill("1")
    visitor.button("Mute Background").click()
    visitor.button("Play").click()
    visitor.hears("1", "2", "3")

    def in_step():
        output = np.array(visitor.page.evaluate("probe.output()")[1:4])
        start = np.argmax(correlate(previews[0], output[0], "valid"))
        expected = np.array([preview[start : start + output.shape[1]] for preview in previews])
        return output.std(axis=1).min() > 0.01 and np.allclose(output, expected, atol=1e-3)

    until(in_step, 8)


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_any_stretch_decodes_as_it_does_in_the_whole_preview(visitor, service, rate):
    samples, _ = soundfile.read(BytesIO(speech(3)))
    job = finished(service, wav(samples, rate), sources=1)
    track = service.client.get(f"/v1/separations/{job['id']}/previews").json()["tracks"][0]
    whole = decoded(service, track)[:, 0]
    stretches = [(0, 3000), (20_001, 23_000), (len(whole) - 3000, len(whole))]
    visitor.page.goto("/")
    for start, stop in stretches:
        stretch = visitor.page.evaluate(
            """async ([url, start, stop]) => {
                const mp3 = await import("/page/listen/mp3.js");
                const layout = await mp3.readLayout(url);
                const context = new OfflineAudioContext(2, 1, layout.rate);
                const { buffer, begins } = await mp3.decode(context, url, layout, start, stop);
                return [...buffer.getChannelData(0).slice(start - begins, stop - begins)];
            }""",
            [track["audio"], start, stop],
        )
        np.testing.assert_allclose(stretch, whole[start:stop], atol=1e-3)


def test_the_pictures_follow_the_zoom_from_the_whole_recording_to_a_second(visitor, service, talk):
    """A bar is as high as the preview's peak, in the outline, in a level and in decoded sound."""
    track = service.client.get(f"/v1/separations/{talk['id']}/previews").json()["tracks"][1]
    sizes, shades = np.abs(decoded(service, track)).max(axis=1) / 0.89, []
    turn = service.client.get(f"/v1/separations/{talk['id']}/metrics").json()["sources"][0]
    edge = round(turn["intervals"][-1]["start"], 1)
    for start, end in (0, 154), (60, 79), (edge - 0.25, edge + 0.75), (30, 49.5):
        visitor.open(talk, f"?view={start}-{end}")
        until(lambda view=[start, end]: visitor.view == pytest.approx(view), 20)
        drawn = ink(visitor, "Source 1", "waveform")
        bars = [each.max() for each in np.array_split(drawn, 40)]
        true = [
            each.max() ** 0.6
            for each in np.array_split(sizes[int(start * RATE) : int(end * RATE)], 40)
        ]
        assert np.median(np.abs(np.subtract(bars, true))) < 0.05
        assert np.corrcoef(bars, true)[0, 1] > 0.8
        columns = ink(visitor, "Source 1", "spectrogram")
        assert np.corrcoef([each.mean() for each in np.array_split(columns, 40)], true)[0, 1] > 0.4
        shades.append(columns.max())
    assert max(shades) < 2.5 * min(shades)
    assert any(url.endswith("/1/detail") for url in visitor.requests)


def test_wheel_keys_pinch_and_overview_zoom_and_scroll(visitor, talk):
    page = visitor.page
    visitor.open(talk)
    box = visitor.lane("Mixture").locator(".picture").bounding_box()
    x, y = box["x"] + box["width"] / 4, box["y"] + 20

    def shows(start, end):
        until(lambda: visitor.view == pytest.approx([start, end], abs=0.5), 10)

    page.mouse.move(x, y)
    page.mouse.wheel(0, -160)
    shows(19.25, 96.25)
    page.mouse.wheel(box["width"] / 2, 0)
    shows(57.75, 134.75)
    page.keyboard.press("Shift+ArrowLeft")
    shows(38.5, 115.5)
    for _ in range(8):
        page.keyboard.press("+")
    shows(76.5, 77.5)
    page.keyboard.press("a")
    shows(0, 154)

    devtools = page.context.new_cdp_session(page)
    for kind, spread in ("touchStart", 50), ("touchMove", 75), ("touchMove", 100), ("touchEnd", 0):
        points = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1) if spread]
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    shows(19.25, 96.25)
    page.locator(".overview").click(position={"x": box["width"] * 0.7, "y": 20})
    shows(69.3, 146.3)


def test_overlaps_are_gone_through_and_looped_and_the_address_keeps_the_place(visitor, talk):
    page = visitor.page
    visitor.open(talk)
    expect(page.get_by_text("14 overlaps")).to_be_visible()
    for step in (visitor.button("Next overlap").click,) * 3 + (lambda: page.keyboard.press("p"),):
        step()
    expect(page.get_by_text("Overlap 2 of 14")).to_be_visible()
    expect(page.locator(".now")).to_contain_text(re.compile(r"· Source \d, Source \d"))
    start, end = visitor.view
    assert start < 14.5 < 15 < end < start + 15
    visitor.button("Loop").click()
    visitor.button("Solo Source 2").click()
    visitor.reaches(15.3)
    until(lambda: visitor.time < 14.5, 10)
    visitor.button("Pause").click()
    time = visitor.time
    until(lambda: f"t={round(time, 2):g}&" in page.evaluate("location.hash"), 10)

    page.reload()
    expect(visitor.button("Solo Source 2")).to_have_attribute("aria-pressed", "true")
    expect(visitor.button("Loop")).to_have_attribute("aria-pressed", "true")
    assert [visitor.time, *visitor.view] == pytest.approx([time, start, end], abs=0.02)

    box = visitor.lane("Mixture").locator(".picture").bounding_box()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    looped = until(
        lambda: re.search(r"loop=(\d\.[\d.]*)-([\d.]+)", page.evaluate("location.hash")), 10
    )
    assert list(map(float, looped.groups())) == pytest.approx(
        start + np.array([0.1, 0.2]) * (end - start), abs=0.05
    )
    page.keyboard.press("l")
    visitor.reaches(start + 0.25 * (end - start))


def test_a_name_is_kept_and_names_the_download(visitor, service, talk):
    page, name = visitor.page, "Zoë <b>1</b> and a long surname"

    def download(label):
        with page.expect_download() as started:
            page.get_by_role("link", name=label).click()
        return started.value

    visitor.open(talk)
    visitor.button("Rename Source 3").click()
    page.keyboard.type(f"{name}\n")
    visitor.button(f"Solo {name}").click()
    page.set_viewport_size({"width": 320, "height": 700})
    expect(page.get_by_role("status")).to_have_text(name)
    visitor.finds_it_accessible()
    page.reload()
    source = download(f"Download {name}")
    assert source.suggested_filename == "talk-Zoë _b_1__b_ and a long surname.wav"
    assert source.path().read_bytes() == service.client.get(talk["sources"][2]["url"]).content
    archive = download("Download all")
    with zipfile.ZipFile(archive.path()) as members:
        assert (archive.suggested_filename, "source_3.wav" in members.namelist()) == (
            "talk.zip",
            True,
        )

    page.context.set_offline(True)
    visitor.button("Rename Source 2").click()
    page.keyboard.type("Bo\n")
    visitor.sees(visitor.lane("Source 2").get_by_role("alert"))
    expect(page.get_by_label("Name of source 2")).to_have_value("Bo")


def test_what_is_playing_can_be_read_on_a_phone(visitor, talk):
    visitor.page.set_viewport_size({"width": 320, "height": 700})
    visitor.open(talk, "?solo=background")
    status = visitor.page.get_by_role("status")
    expect(status).to_have_text("Background")
    assert status.evaluate(
        "(text) => text.scrollWidth <= text.clientWidth && text.clientHeight < 30"
    )


def test_one_click_runs_it_again_with_another_count_and_the_runs_can_be_told_apart(
    visitor, service
):
    files = [("audio", ("twice.wav", speech(2))), ("references", ("truth.wav", speech(2)))]
    fields = {"sources": 3, "method": "mask", "window_ms": 64, "microphone": 2}
    first = service.client.post("/v1/separations", files=files, data=fields).json()
    visitor.open(first)
    visitor.button("Run again with 2").click()
    job = visitor.job(service, but=first)
    assert job["requested"] == fields | {"sources": 2}
    facts = "mask method · microphone 2 · window 64 ms · 1\xa0reference"
    expect(visitor.page.get_by_text(f"2\xa0sources · {facts}")).to_be_visible()
    expect(visitor.page.get_by_text("Against truth.wav")).to_be_visible()
    visitor.page.get_by_role("link", name="All separations").click()
    for count in (2, 3):
        expect(visitor.page.get_by_text(f"{count}\xa0sources · {facts}")).to_be_visible()


def test_running_again_shows_that_it_started_and_takes_nobody_away_from_another_view(visitor, job):
    page, held = visitor.page, []
    page.route("**/rerun", lambda route: held.append(route))
    visitor.open(job)
    page.get_by_role("button", name="Run again with").first.click()
    expect(page.get_by_text("Starting…")).to_be_visible()
    page.get_by_role("link", name="All separations").click()
    expect(visitor.button("Separate")).to_be_visible()
    with page.expect_request_finished(lambda request: request.url.endswith("/rerun")):
        held[0].continue_()
    page.wait_for_timeout(200)
    assert page.url.endswith("#/")


def test_a_picture_that_fails_is_reported_though_the_others_load(visitor, talk):
    page = visitor.page
    page.route("**/previews/1/**", lambda route: route.abort())
    visitor.open(talk, "?view=10-20")
    expect(page.get_by_role("alert")).to_contain_text("The pictures stopped loading")
    page.wait_for_load_state("networkidle")
    expect(page.get_by_role("alert")).to_be_visible()


def test_one_file_a_person_comes_back_with_one_message_a_cause(visitor, service, tmp_path):
    mixture, page = IMAGES.sum(axis=0) + NOISE, visitor.page
    starts = {"Alice.wav": 0, "Bob.wav": RATE // 4, "Carol.wav": RATE // 2}
    files = {
        name: write_bwf(tmp_path / name, mixture[start:, own]).read_bytes()
        for own, (name, start) in enumerate(starts.items())
    }
    page.goto("/")
    visitor.choose(files | {"Spare.wav": wav(0 * mixture[:, 0])})
    page.get_by_role("radio", name="One file a person").check()
    visitor.button("Separate").click()
    expect(visitor.lane("Bob")).to_be_visible()
    expect(page.locator(".notice", has_text=".wav")).to_have_text(
        [re.compile(r"Spare.wav\) is dead"), re.compile(r"Bob.wav starts 0.2\d* s.*Carol.wav")]
    )
    visitor.finds_it_accessible()
    with page.expect_download() as started:
        page.get_by_role("link", name="Bob.wav").click()
    assert started.value.suggested_filename == "Bob.wav"
    assert chunks_of(started.value.path().read_bytes())[b"bext"] == BEXT


def test_an_hour_of_sixteen_sources_plays_and_seeks_on_a_fraction_of_its_bytes(visitor, service):
    """Only the previews are an hour long: their frames are repeated."""
    job = finished(service, speech(), sources=16)
    (outline,) = service.data_dir.glob(f"**/{job['id']}/**/preview.json")
    outline.write_text(json.dumps(json.loads(outline.read_text()) | {"seconds": 3600}))
    frame_bytes, frame_seconds = 288, 0.036
    frames = outline.with_name("preview_mixture.mp3").read_bytes()[frame_bytes:]
    hour = outline.with_name("hour")
    hour.write_bytes(
        np.resize(np.frombuffer(frames, "u1"), frame_bytes * int(3600 / frame_seconds))
    )
    for track in outline.parent.glob("*.mp3"):
        track.unlink()
        track.hardlink_to(hour)

    sizes = []
    visitor.page.on(
        "response",
        lambda reply: "/audio" in reply.url and sizes.append(reply.headers["content-length"]),
    )
    visitor.open(job)
    visitor.button("Play").click()
    visitor.reaches(0.5)
    visitor.position.fill("2999.5")
    visitor.reaches(3000.5)  # Past the end of a piece.
    visitor.button("Solo Source 16").click()
    visitor.hears("16")
    visitor.sees(visitor.button("Pause"))
    visitor.button("Pause").click()
    for _ in range(12):
        visitor.page.keyboard.press("+")
    assert ink(visitor, "Source 16", "waveform").max() > 0.2
    assert sum(map(int, sizes)) < 0.02 * 18 * hour.stat().st_size
    visitor.finds_it_accessible()
    visitor.page.keyboard.press("a")
    visitor.button("Play").click()
    visitor.reaches(visitor.time + 0.1)

    visitor.page.context.set_offline(True)
    visitor.position.fill("100")
    visitor.sees(visitor.page.get_by_text("The sound stopped loading"))
    visitor.page.context.set_offline(False)
    visitor.button("Play").click()
    visitor.reaches(100.2)
    service.client.delete(f"/v1/separations/{job['id']}")
    with suppress(Error):  # Reading ahead may have shown the page that the job is gone.
        visitor.position.fill("200", timeout=2000)
    expect(visitor.heading("This separation isn't here")).to_be_visible()
