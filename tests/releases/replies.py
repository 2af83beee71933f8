"""What a service gives of a job that succeeded, in a form that can be kept and compared."""

import hashlib
import json
from io import BytesIO
from zipfile import ZipFile

JOBS = "/v1/separations"


def downloads(client, job):
    def get(url):
        return client.get(url).raise_for_status().content

    base = f"{JOBS}/{job['id']}"
    previews = json.loads(get(f"{base}/previews"))
    urls = [source["url"] for source in job["sources"]]
    for track in previews["tracks"]:
        urls += [track["audio"], track["spectrogram"]]
        track["peaks"] = _digest(json.dumps(track["peaks"]).encode())
    with ZipFile(BytesIO(get(f"{base}/archive"))) as archive:
        members = {name: _digest(archive.read(name)) for name in archive.namelist()}
    return {
        "metrics": json.loads(get(f"{base}/metrics")),
        "previews": previews,
        "files": {url: _digest(get(url)) for url in urls},
        "archive": members,
    }


def _digest(content):
    return hashlib.sha256(content).hexdigest()
