import threading

import unmingle
from tests.app.http.clients import problem
from tests.jobs.samples import post, speech, stored, with_settings
from unmingle_worker.attempt import run_next

JOBS = "/v1/separations"
RTTM = b"SPEAKER x 1 0 1 <NA> <NA> Ann <NA> <NA>"


def test_it_gives_what_a_new_upload_would_and_outlives_the_first_job(client, backend):
    files = {"audio": ("a.wav", speech(3)), "references": speech(3), "activity": RTTM}
    fields = {"max_sources": 2, "format": "flac", "metadata": '{"n": 1}'}
    first = client.post(JOBS, files=files, data=fields).json()["id"]
    run_next(backend, threading.Event())
    with unmingle.Client(str(client.base_url)) as ours:
        again = ours.rerun(first, 3)
        ours.delete(first)
        fresh = client.post(JOBS, files=files, data={"sources": 3, "format": "flac"}).json()["id"]
        while run_next(backend, threading.Event()):
            pass
        assert (again.files, again.metadata) == (["a.wav"], {"n": 1})
        assert ours.track(again, 3) == ours.track(fresh, 3)
        metrics = [ours.metrics(each).model_dump(exclude={"timings"}) for each in (again, fresh)]
    assert metrics[0] == metrics[1]


def test_a_new_method_drops_the_old_ones_settings_and_bad_changes_are_refused(client, backend):
    job = post(client, method="bayes", sweeps=20, seed=4).headers["location"]
    changed = client.post(f"{job}/rerun", json={"method": "mask", "sources": None}).json()
    assert changed["requested"] == {"method": "mask", "seed": 4}
    before = stored(backend)
    for body in ({"sources": 17}, {"audio_url": "x"}, {"microphone": 3}):
        assert problem(client.post(f"{job}/rerun", json=body)) == (422, "invalid_option")
    assert stored(backend) == before


def test_a_job_too_large_for_an_empty_quota_is_told_so(backend, serve):
    client = serve(with_settings(backend, max_stored_bytes=3_000_000))
    job = post(client, speech(1.5)).headers["location"]
    assert "Delete old jobs" in client.post(f"{job}/rerun", json={}).json()["detail"]
    for seconds in (5, 60):
        detail = post(client, speech(seconds)).json()["detail"]
        assert ("alone" in detail, "Delete" in detail) == (True, False)
