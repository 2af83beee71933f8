"""The page in Chromium, against the real service. One module, so that both start only once."""

import json
import re
import zipfile
from io import BytesIO

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from scipy.signal import correlate

from tests.acceptance.processes import until
from tests.jobs.samples import post, speech, wav
from tests.page.visitor import KEY

HOSTILE = "<img src=x onerror=alert(1)>&amp;'会議" + "w" * 80 + ".wav"


def finished(service, content, **fields):
    job = post(service.client, content, headers={"prefer": "wait=60"}, **fields).json()
    assert job["status"] == "succeeded"
    return job


def shown_job(visitor, service):
    visitor.page.wait_for_url(re.compile("#/jobs/"))
    return service.client.get(f"/v1/separations/{visitor.page.url.split('/')[-1]}").json()


def decoded(service, track):
    return soundfile.read(BytesIO(service.client.get(track["audio"]).content))[0]


@pytest.fixture(scope="module")
def job(service):
    return finished(service, speech(9))


def test_the_files_are_public_and_confined(service):
    anonymous = {"authorization": ""}
    reply = service.client.get("/", headers=anonymous)
    policy = reply.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    known = {**anonymous, "if-none-match": reply.headers["etag"]}
    assert service.client.get("/", headers=known).status_code == 304
    assert service.client.get("/page/%2e%2e/http/page.py").status_code == 404


def test_one_click_plays_the_example_and_then_each_voice_alone(visitor):
    page = visitor.page
    page.goto("/")
    visitor.button("Try the example").click()
    until(lambda: page.evaluate("probe.heard.has('3')"), 60)
    heard = page.evaluate("[...probe.heard]")
    assert [each for each in heard if each and "," not in each] == ["mixture", "1", "2", "3"]
    expect(page.get_by_role("region", name="Source 1")).to_contain_text(re.compile(r"SDR\d+\.\d"))
    visitor.button("Stop").click()
    visitor.hears()
    visitor.finds_it_accessible("dark")


def test_tracks_are_drawn_and_play_with_solo_mute_and_seek(visitor, job):
    page = visitor.page
    visitor.open(job)
    lane = page.get_by_role("region", name="Source 2")
    expect(lane).to_contain_text(re.compile(r"\d+% confidence"))
    expect(lane.locator("canvas").first).to_be_visible()
    expect(lane.get_by_role("img", name=re.compile(r"Heard: 0:0\d to"))).to_be_visible()

    def after(action, *tracks):
        visitor.position.fill("1")
        action()
        visitor.hears(*tracks)

    after(visitor.button("Play").click, "mixture")
    visitor.reaches(1.5)
    after(visitor.button("Solo Source 2").click, "2")
    after(visitor.button("Mute Source 1").click, "2", "3")
    after(lambda: page.keyboard.press("0"), "mixture")
    after(lambda: page.keyboard.press("Shift+Digit1"), "1", "2", "3")
    after(lambda: page.keyboard.press("Space"))

    picture = lane.locator(".picture")
    picture.click(position={"x": picture.bounding_box()["width"] / 2, "y": 20})
    assert float(visitor.position.input_value()) == pytest.approx(4.5, abs=0.05)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("0:05 / 0:09")).to_be_visible()
    assert not any("/sources/" in url for url in visitor.requests)
    assert any(url.endswith("/2/spectrogram") for url in visitor.requests)


def test_the_sources_sound_in_step_to_the_sample(visitor, service, job):
    """What each sends to the loudspeakers at one instant lies at one place in its preview."""
    tracks = service.client.get(f"/v1/separations/{job['id']}/previews").json()["tracks"][1:4]
    previews = [decoded(service, track).mean(axis=1) for track in tracks]
    visitor.open(job)
    visitor.position.fill("1")
    visitor.page.keyboard.press("0")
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


def test_an_hour_of_eight_sources_plays_and_seeks_on_a_fraction_of_its_bytes(visitor, service):
    """Only the previews are an hour long: their frames are repeated."""
    job = finished(service, speech(), sources=8)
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
    visitor.button("Solo Source 8").click()
    visitor.hears("8")
    assert sum(map(int, sizes)) < 0.02 * 9 * hour.stat().st_size

    visitor.page.context.set_offline(True)
    visitor.position.fill("100")
    expect(visitor.page.get_by_role("alert")).to_contain_text("The sound stopped loading")
    visitor.page.context.set_offline(False)
    visitor.button("Play").click()
    visitor.reaches(100.2)


def test_downloads(visitor, service, job):
    def download(name):
        with visitor.page.expect_download() as started:
            visitor.page.get_by_role("link", name=name).click()
        return started.value

    visitor.open(job)
    source = download("Download Source 2")
    assert source.suggested_filename == "meeting-source_2.wav"
    assert source.path().read_bytes() == service.client.get(job["sources"][1]["url"]).content
    with zipfile.ZipFile(download("Download all").path()) as archive:
        assert "source_3.wav" in archive.namelist()


def test_dropped_microphones_and_advanced_settings_reach_the_job(visitor, service):
    page = visitor.page
    page.goto("/")
    page.get_by_text("Advanced").click()
    page.get_by_label("Method").select_option("bayes")
    page.get_by_label("Sweeps").fill("50")  # It must go when its method does.
    page.get_by_label("Method").select_option("spatial")
    page.get_by_label("Window").fill("128")
    page.get_by_label("Format").select_option("flac16")
    visitor.choose({"truth.wav": speech()}, "Add references")
    samples, _ = soundfile.read(BytesIO(speech()))
    microphones = [list(wav(samples[:, 0])), list(wav(samples[:-800, 1]))]
    transfer = page.evaluate_handle(
        """(files) => {
            const transfer = new DataTransfer();
            files.forEach((b, n) => transfer.items.add(new File([new Uint8Array(b)], `${n}.wav`)));
            return transfer;
        }""",
        microphones,
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": transfer})
    visitor.finds_it_accessible("dark")
    visitor.button("Separate").click()

    expect(page.get_by_text("The files differ in length")).to_be_visible()
    expect(page.get_by_text("Auto found")).to_be_visible()
    expect(page.get_by_text("SDR", exact=True).first).to_be_visible()
    job = shown_job(visitor, service)
    assert job["files"] == ["0.wav", "1.wav"]
    assert (job["options"]["window_ms"], job["options"]["format"]) == (128, "flac16")


def test_an_upload_shows_its_progress_and_can_be_canceled(visitor, service):
    page = visitor.page
    page.goto("/")
    visitor.choose({"slow.wav": speech(30)})
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 100_000}
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow)
    visitor.button("Separate").click()
    expect(page.get_by_text(re.compile(r"^[1-9]\d?% of 3.8 MB"))).to_be_visible()
    visitor.button("Cancel").click()
    expect(page.get_by_text("slow.wav")).to_be_visible()
    assert "slow.wav" not in service.client.get("/v1/separations").text


def test_a_job_waits_runs_survives_a_reload_and_is_canceled(visitor, service):
    page = visitor.page
    laborious = {"content": speech(60), "sources": 8, "window_ms": 256, "hop_ms": 16}
    ahead = [post(service.client, **laborious).headers["location"] for _ in range(2)]
    visitor.open(post(service.client, **laborious).json())
    expect(page.get_by_text("Number 2 in the queue")).to_be_visible()
    visitor.finds_it_accessible()
    for address in reversed(ahead):
        service.client.post(f"{address}/cancel")
    page.reload()
    expect(page.get_by_text(re.compile(r"^\d+% · about \d+ \w+ left"))).to_be_visible()
    visitor.button("Cancel").click()
    expect(visitor.heading("This separation was canceled")).to_be_visible()
    assert shown_job(visitor, service)["status"] == "canceled"


def test_a_refusal_and_a_failure_say_what_to_do(visitor):
    page = visitor.page
    page.goto("/")
    visitor.separate({HOSTILE: b"Not a sound."}, 2)
    for words in ("This file can't be read as audio", "Export it again", "<img src=x"):
        expect(page.get_by_role("alert")).to_contain_text(words)
    visitor.button(f"Remove {HOSTILE}").click()
    visitor.separate({"silence.wav": wav(np.zeros((16000, 2)))}, 2)
    expect(visitor.heading("This recording couldn't be separated")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The recording is silent")
    visitor.finds_it_accessible()


def test_a_hostile_name_stays_text_until_its_job_is_deleted(visitor, service):
    page = visitor.page
    page.goto("/")
    visitor.separate({HOSTILE: speech()}, 2)
    expect(visitor.button("Play")).to_be_visible()
    expect(visitor.heading(HOSTILE)).to_be_visible()
    job = shown_job(visitor, service)

    page.get_by_role("link", name="All separations").click()
    entry = page.get_by_role("link", name=HOSTILE)
    expect(entry).to_be_visible()
    visitor.button(f"Delete {HOSTILE}").click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    expect(page.locator("main img")).to_have_count(0)
    visitor.finds_it_accessible()
    visitor.button("Delete").click()
    expect(entry).to_have_count(0)
    visitor.open(job)
    expect(visitor.heading("This separation isn't here")).to_be_visible()


def test_a_key_is_asked_for_and_leads_on_to_the_job(stranger, job):
    page = stranger.page
    stranger.open(job)
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("That key isn't accepted")
    stranger.finds_it_accessible()
    page.keyboard.type(f"ann:{KEY}\n")
    stranger.button("Play").click()
    stranger.hears("mixture")
    assert page.evaluate("[localStorage.length, sessionStorage.length]") == [0, 0]
    stranger.button("Sign out ann").click()
    expect(page.get_by_label("Key")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Key")).to_be_visible()
