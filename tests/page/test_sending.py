"""The form, unfinished jobs and sessions in Chromium, against the real service."""

import os
import re
import sqlite3
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.jobs.samples import post, speech, wav
from tests.page.visitor import KEY, OTHER_KEY, finished

HOSTILE = "<img src=x onerror=alert(1)>&amp;'会議" + "w" * 80 + ".wav"
LEFT, RIGHT = map(wav, soundfile.read(BytesIO(speech()))[0].T)
LABORIOUS = {"content": speech(60), "sources": 8, "window_ms": 256, "hop_ms": 16}


def listed(service):
    return service.client.get("/v1/separations").text


def slow_down(page, bytes_a_second):
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1}
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow | {"uploadThroughput": bytes_a_second})


def test_the_files_are_public_and_confined(service):
    anonymous = {"authorization": ""}
    reply = service.client.get("/", headers=anonymous)
    policy = reply.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    known = {**anonymous, "if-none-match": reply.headers["etag"]}
    assert service.client.get("/", headers=known).status_code == 304
    assert service.client.get("/page/%2e%2e/http/page.py").status_code == 404


def test_dropped_microphones_and_advanced_settings_reach_the_job(visitor, service):
    page = visitor.page
    page.goto("/")
    page.get_by_text("Advanced").click()
    page.get_by_label("Method").select_option("bayes")
    page.get_by_label("Sweeps").fill("50")  # It must not be sent for another method.
    page.get_by_label("Window").fill("128")
    page.get_by_label("Method").select_option("spatial")
    page.get_by_label("Format").select_option("flac16")
    page.get_by_label("Less echo").select_option("yes")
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
    visitor.finds_it_accessible()
    visitor.button("Separate").click()

    expect(page.get_by_text("The files differ in length").first).to_be_visible()
    expect(page.get_by_text("Auto found")).to_be_visible()
    expect(page.get_by_text("SDR", exact=True).first).to_be_visible()
    job = visitor.job(service)
    assert job["files"] == ["0.wav", "1.wav"]
    assert job["options"]["dereverb"] is True
    assert (job["options"]["window_ms"], job["options"]["format"]) == (128, "flac16")


def test_a_refused_file_is_marked_and_not_sent_again_unless_asked(visitor, service):
    page = visitor.page
    page.goto("/")
    for name, content, cause in (
        ("a.wav", LEFT, "two or more"),
        ("data.wav", b"No.", "can't be read"),
    ):
        visitor.separate({name: content}, 2)
        expect(page.get_by_role("alert")).to_contain_text(cause)
        visitor.sees(page.get_by_role("alert"))
        expect(page.locator(".refused", has_text=name).last).to_contain_text(cause)
    visitor.finds_it_accessible()
    visitor.choose({"b.wav": RIGHT, "notes.txt": b"No."})
    visitor.button("Include a.wav anyway").click()
    visitor.button("Separate").click()
    expect(page.locator(".refused bdi")).to_have_text(["data.wav", "notes.txt"])
    visitor.button("Separate").click()
    assert visitor.job(service)["files"] == ["a.wav", "b.wav"]


def test_a_file_that_is_exported_again_replaces_the_old_one(visitor, service, tmp_path):
    page, path = visitor.page, tmp_path / "take.wav"
    page.goto("/")
    picker = page.get_by_label("Drop a recording")
    for date, (content, cause) in enumerate([(b"No.", "can't be read"), (LEFT, "has changed")]):
        path.write_bytes(content)
        picker.set_input_files(path)
        expect(page.locator(".files li:not(.refused)")).to_have_count(1)
        if date:
            path.write_bytes(speech())
        visitor.button("Separate").click()
        expect(page.get_by_role("alert")).to_contain_text(cause)
    picker.set_input_files(path)
    visitor.button("Separate").click()
    assert visitor.job(service)["files"] == ["take.wav"]


def test_two_files_of_one_name_size_and_date_are_both_kept_and_one_twice_is_not(visitor, tmp_path):
    visitor.page.goto("/")
    for folder, content in ("host", LEFT), ("guest", RIGHT), ("host", LEFT):
        (path := tmp_path / folder / "audio.wav").parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (1e9, 1e9))
        visitor.page.get_by_label("Drop a recording").set_input_files(path)
    visitor.choose({"last.wav": b""})
    expect(visitor.page.locator(".files bdi")).to_have_text(["audio.wav", "audio.wav", "last.wav"])


def test_an_upload_shows_its_progress_and_can_be_canceled(visitor, service):
    page = visitor.page
    page.goto("/")
    visitor.choose({"slow.wav": speech(30)})
    slow_down(page, 100_000)
    visitor.button("Separate").click()
    expect(page.get_by_text(re.compile(r"^[1-9]\d?% of 3.8 MB"))).to_be_visible()
    visitor.finds_it_accessible()
    visitor.button("Cancel").click()
    expect(page.get_by_text("slow.wav")).to_be_visible()
    assert "slow.wav" not in listed(service)


def test_canceling_once_all_is_sent_leaves_no_job(visitor, service):
    page = visitor.page
    page.goto("/")
    visitor.choose({"late.wav": speech()})
    with closing(sqlite3.connect(service.data_dir / "jobs.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")  # The service waits to store the job.
        visitor.button("Separate").click()
        expect(visitor.heading("Checking the recording")).to_be_visible()
        visitor.button("Cancel").click()
        expect(page.get_by_text("late.wav")).to_be_visible()
    reply = page.wait_for_event("response", lambda each: each.request.method == "DELETE")
    assert (reply.status, "late.wav" in listed(service)) == (204, False)


def test_a_job_that_cannot_be_withdrawn_is_pointed_to(visitor, service):
    page = visitor.page
    page.goto("/")
    page.route("**/separations/*", lambda route: route.abort(), times=1)
    visitor.choose({"stuck.wav": speech()})
    with closing(sqlite3.connect(service.data_dir / "jobs.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        visitor.button("Separate").click()
        expect(visitor.heading("Checking the recording")).to_be_visible()
        visitor.button("Cancel").click()
    expect(page.get_by_role("complementary")).to_contain_text("couldn't be withdrawn")
    page.get_by_role("link", name="Open it").click()
    expect(visitor.heading("stuck.wav")).to_be_visible()


def test_a_file_that_is_too_large_is_left_out(visitor, service):
    page, capabilities = visitor.page, service.client.get("/v1/capabilities").json()
    capabilities["limits"]["max_request_bytes"] = len(speech(2))
    page.route("**/capabilities", lambda route: route.fulfill(json=capabilities))
    page.goto("/")
    visitor.separate({"large.wav": speech(3)}, 2)
    expect(page.locator(".refused")).to_contain_text("too large")
    visitor.separate({"large.wav": speech()}, 2)
    assert visitor.job(service)["input"]["seconds"] == 1


def test_a_download_after_the_session_has_ended_asks_for_the_key(visitor, service):
    visitor.open(finished(service, speech()))
    expect(visitor.lane("Mixture")).to_be_visible()
    visitor.page.wait_for_load_state("networkidle")
    visitor.page.context.clear_cookies()
    visitor.page.get_by_role("link", name="Download all").click()
    expect(visitor.button("Sign in")).to_be_visible()


def test_an_upload_goes_on_while_a_past_job_is_open(visitor, service):
    page = visitor.page
    finished(service, speech(), name="past.wav")
    page.goto("/")
    visitor.choose({"going.wav": speech(3)})
    slow_down(page, 100_000)
    visitor.button("Separate").click()
    visitor.sees(visitor.button("Cancel"))
    visitor.choose({"next.wav": speech()})
    page.get_by_role("link", name="past.wav").click()
    expect(page.get_by_role("complementary")).to_contain_text("Uploading going.wav")
    expect(page.get_by_role("complementary")).to_contain_text("going.wav is uploaded")
    expect(visitor.heading("past.wav")).to_be_visible()
    visitor.finds_it_accessible()
    page.get_by_role("link", name="Open it").click()
    expect(visitor.heading("going.wav")).to_be_visible()
    page.evaluate("location.hash = '#/'")
    expect(page.locator(".files bdi")).to_have_text(["next.wav"])


def test_a_job_waits_runs_survives_a_reload_and_is_canceled(visitor, service):
    page = visitor.page
    ahead = [post(service.client, **LABORIOUS).headers["location"] for _ in range(2)]
    visitor.open(post(service.client, **LABORIOUS).json())
    expect(page.get_by_text("Number 2 in the queue")).to_be_visible()
    visitor.finds_it_accessible()
    for address in reversed(ahead):
        service.client.post(f"{address}/cancel")
    page.reload()
    expect(page.get_by_text(re.compile(r"^\d+% · about \d+ \w+ left"))).to_be_visible()
    visitor.button("Cancel").click()
    expect(visitor.heading("This separation was canceled")).to_be_visible()
    assert visitor.job(service)["status"] == "canceled"
    visitor.finds_it_accessible()


def test_a_job_that_is_deleted_elsewhere_is_said_to_be_gone(visitor, service):
    job, other = post(service.client, name="doomed.wav", **LABORIOUS).json(), visitor.another_tab()
    visitor.page.goto("/")
    other.open(job)
    expect(other.button("Cancel")).to_be_visible()
    row = visitor.page.get_by_role("listitem").filter(has_text="doomed.wav")
    expect(row).to_be_visible()
    service.client.delete(f"/v1/separations/{job['id']}")
    expect(row).to_contain_text("Deleted")
    expect(other.heading("This separation isn't here")).to_be_visible()
    other.finds_it_accessible()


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
    job = visitor.job(service)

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


def test_a_key_is_asked_for_and_leads_on_to_the_job(stranger, service):
    job = finished(service, speech(3))
    page = stranger.page
    stranger.open(job)
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("That key isn't accepted")
    stranger.finds_it_accessible()
    page.keyboard.type(f"ann:{KEY}\n")
    stranger.button("Play").click()
    stranger.hears("mixture")
    assert page.evaluate("[localStorage.length, sessionStorage.length]") == [0, 0]
    stranger.button("Sign out ann").click()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()


def test_the_form_outlasts_the_session(visitor, service):
    page = visitor.page
    page.goto("/")
    page.get_by_text("Advanced").click()
    page.get_by_label("Seed").fill("7")
    page.context.clear_cookies()
    visitor.separate({"kept.wav": speech()}, 2)
    visitor.sign_in(KEY)
    expect(page.get_by_role("alert")).to_contain_text("Your session had ended")
    expect(page.get_by_role("alert")).not_to_contain_text("Bearer")
    visitor.button("Separate").click()
    job = visitor.job(service)
    assert (job["files"], job["requested"]) == (["kept.wav"], {"sources": 2, "seed": 7})


def test_a_tab_follows_another_that_signs_in_as_someone_else(visitor):
    other = visitor.another_tab()
    for tab in (visitor, other):
        tab.page.goto("/")
    visitor.choose({"anns.wav": speech()})
    other.button("Sign out ann").click()
    expect(visitor.button("Sign in")).to_be_visible()
    other.sign_in(OTHER_KEY)
    expect(visitor.button("Sign out bo")).to_be_visible()
    expect(visitor.button("Separate")).to_be_visible()
    expect(visitor.page.get_by_text("anns.wav")).to_have_count(0)


@pytest.mark.parametrize("deed", ["upload", "delete"])
def test_a_tab_that_was_not_told_writes_nothing_as_someone_else(visitor, service, deed):
    page, as_bo = visitor.page, {"authorization": f"Bearer {OTHER_KEY}"}
    job = finished(service, speech(), name=f"{deed}.wav")
    page.goto("/")
    expect(visitor.button("Separate")).to_be_visible()
    page.request.post("/v1/session", headers=as_bo)
    if deed == "upload":
        visitor.separate({"anns.wav": speech()}, 2)
    else:
        visitor.button("Delete delete.wav").click()
        visitor.button("Delete").click()
    expect(visitor.button("Sign out bo")).to_be_visible()
    assert service.client.get("/v1/separations", headers=as_bo).json()["items"] == []
    assert job["id"] in listed(service)
