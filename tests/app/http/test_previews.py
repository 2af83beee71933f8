import io
import threading
import zipfile

from pydantic import SecretStr

from tests.app.http.clients import problem
from tests.jobs.samples import post, with_settings
from unmingle.example import MIXTURE, SOURCES
from unmingle_app.http.keys import new_key
from unmingle_worker.attempt import run_next


def bearer(key):
    return {"authorization": f"Bearer {key.partition(':')[2]}"}


def test_previews_play_for_their_owner_alone_and_stay_out_of_the_archive(backend, serve):
    ann, bob = new_key("ann"), new_key("bob")
    client = serve(with_settings(backend, api_keys=SecretStr(f"{ann},{bob}")))
    job = post(client, headers=bearer(ann), format="flac16", microphone="nearest").headers[
        "location"
    ]
    client.post("/v1/session", headers=bearer(ann))
    assert problem(client.get(f"{job}/previews")) == (409, "no_results")
    run_next(backend, threading.Event())

    previews = client.get(f"{job}/previews").json()
    assert (previews["seconds"], previews["top_hz"]) == (1, 8000)
    assert [track["name"] for track in previews["tracks"]] == ["mixture", *"123", "background"]
    urls = {
        track[kind]: media_type
        for track in previews["tracks"]
        for kind, media_type in [("audio", "audio/mpeg"), ("spectrogram", "image/png")]
    }
    for url, media_type in urls.items():
        whole = client.get(url)
        assert (whole.status_code, whole.headers["content-type"]) == (200, media_type)
        assert client.get(url, headers={"range": "bytes=10-19"}).content == whole.content[10:20]
        assert client.get(url, headers={"if-none-match": whole.headers["etag"]}).status_code == 304
    for track in ["4", "01", "%00"]:
        assert problem(client.get(f"{job}/previews/{track}/audio")) == (404, "source_not_found")
    with zipfile.ZipFile(io.BytesIO(client.get(f"{job}/archive").content)) as archive:
        assert not [name for name in archive.namelist() if "preview" in name]

    client.cookies.clear()
    for url in [f"{job}/previews", *urls]:
        assert problem(client.get(url)) == (401, "unauthorized")
        assert problem(client.get(url, headers=bearer(bob))) == (404, "job_not_found")


def test_the_example_and_its_true_images_are_served(client):
    assert client.get("/v1/example").content == MIXTURE.read_bytes()
    for number, source in enumerate(SOURCES, 1):
        assert client.get(f"/v1/example/sources/{number}").content == source.read_bytes()
    for number in [0, 4]:
        assert problem(client.get(f"/v1/example/sources/{number}")) == (404, "source_not_found")
