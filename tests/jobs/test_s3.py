"""What differs between S3 servers and their settings. test_storage.py has what doesn't."""

import errno
import json
import shlex
import sys
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
import trustme
from botocore.retries.standard import ExponentialBackoff

from tests.conftest import installed
from tests.jobs.test_storage import LARGE, kill_a_writer, read, remains
from tests.proxy import Cut, Refusal, proxying
from tests.servers import HOST, MinIO, free_port
from unmingle.base.errors import UnmingleError
from unmingle.jobs.s3 import Bucket
from unmingle.jobs.storage import is_full, open_storage


def assert_works(url):
    storage = open_storage(url)
    storage.write("jobs/a/b", BytesIO(b"audio"))
    assert read(storage, "jobs/a/b") == b"audio"
    storage.remove("jobs/a")
    assert storage.keys("") == []


def without_keys(url):
    return "s3://" + url.partition("@")[2]


def test_an_s3_url_is_percent_decoded():
    bucket = Bucket.from_url("s3://key:a%2Fb+c@audio/one/two/?region=eu-west-1")
    assert bucket == Bucket("audio", "one/two", None, "eu-west-1", None, "key", "a/b+c")


@pytest.mark.parametrize(
    "rest",
    ["", "k@b", "k:hunter2/x@b", "k/k:hunter2@b", "k:hunter2", "k:hunter2@b?endpont=x", "k:[h@b"],
)
def test_a_bad_s3_url_is_refused_without_its_secret(rest):
    with pytest.raises(UnmingleError, match="UNMINGLE_STORAGE_URL must be") as caught:
        Bucket.from_url(f"s3://{rest}")
    assert "hunter2" not in caught.value.detail


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    for name in ("unmingle.jobs.s3", "unmingle.jobs.s3.bucket"):
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(UnmingleError, match=r"pip install '\.\[s3\]'"):
        open_storage("s3://key:secret@bucket")


@pytest.mark.parametrize("keys", ["in the URL", "in a profile"])
def test_the_url_beats_every_setting_of_aws(proxy, minio, keys, tmp_path, monkeypatch):
    with proxying(minio) as other:
        config = tmp_path / "config"
        config.write_text(
            f"[default]\nendpoint_url = {other.endpoint}\nregion = ap-south-1\n"
            f"aws_access_key_id = {minio.access_key}\naws_secret_access_key = {minio.secret_key}\n"
            "s3 =\n  use_accelerate_endpoint = true\n  addressing_style = virtual\n"
        )
        settings = {
            "CONFIG_FILE": str(config),
            "ENDPOINT_URL": other.endpoint,
            "ENDPOINT_URL_S3": other.endpoint,
            "DEFAULT_REGION": "ap-south-1",
            "REGION": "ap-south-1",
            "USE_FIPS_ENDPOINT": "true",
            "USE_DUALSTACK_ENDPOINT": "true",
        }
        url = proxy.new_storage() + "&region=eu-west-1"
        if keys == "in the URL":
            names = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE"]
            settings |= dict.fromkeys([*names, "MAX_ATTEMPTS"], "absent")
            config.write_text(config.read_text() + "[broken")
        else:
            url = without_keys(url)
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        assert_works(url)
    assert other.requests == []
    for request in proxy.requests:
        assert "/eu-west-1/" in request.headers["authorization"]
        assert "x-amz-security-token" not in request.headers


def test_without_keys_it_takes_a_roles_and_renews_them(proxy, minio, tmp_path, monkeypatch):
    def issue(secret, expiry):
        keys = {"AccessKeyId": minio.access_key, "SecretAccessKey": secret}
        (tmp_path / "keys").write_text(json.dumps({"Version": 1, "Expiration": expiry, **keys}))

    command = shlex.join(["cat", str(tmp_path / "keys")])
    (tmp_path / "config").write_text(f"[default]\ncredential_process = {command}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    issue(minio.secret_key, (datetime.now(UTC) + timedelta(minutes=5)).isoformat())
    storage = open_storage(without_keys(proxy.new_storage()))
    storage.write("a", BytesIO(b"x"))
    issue("revoked", "2999-01-01T00:00:00Z")
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch"):
        storage.write("a", BytesIO(b"x"))


def test_absent_keys_and_an_absent_profile_are_named(minio, monkeypatch):
    with pytest.raises(PermissionError, match="No S3 keys"):
        open_storage(without_keys(minio.url))
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(UnmingleError, match=r"profile \(absent\)"):
        open_storage(without_keys(minio.url))


@pytest.mark.parametrize("named_by", ["ca_bundle", "AWS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_ca_is_trusted_once_it_is_named(minio, named_by, tmp_path, monkeypatch):
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    authority, path = trustme.CA(), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(path)
    with proxying(minio, authority.issue_cert(HOST)) as proxy:
        url = proxy.new_storage()
        with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
            open_storage(url)
        if named_by == "ca_bundle":
            url += f"&ca_bundle={path}"
        else:
            monkeypatch.setenv(named_by, str(path))
        assert_works(url)


@pytest.mark.parametrize("method", ["PUT", "GET", "DELETE"])
def test_it_does_not_open_unless_it_can_write_list_and_delete(proxy, method):
    url = proxy.new_storage()
    proxy.rule = lambda request: request.command == method and Refusal()
    with pytest.raises(PermissionError, match="AccessDenied"):
        open_storage(url)
    proxy.rule = lambda request: None
    assert open_storage(url).keys("") == []


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(507, "XMinioStorageFull"),
        Refusal(500, "InternalError", message="Try again.: cause(no space left on device)"),
        Refusal(400, "IncompleteBody", server="MinIO"),
        Refusal(400, "XMinioAdminBucketQuotaExceeded"),
        Refusal(403, "QuotaExceeded"),
    ],
)
def test_a_full_bucket_says_so_but_opens_and_deletes(proxy, refusal):
    url = proxy.new_storage()
    open_storage(url).write("jobs/a/b", BytesIO(b"x"))
    proxy.rule = lambda request: request.command == "PUT" and refusal
    storage = open_storage(url)
    for content in (b"x", LARGE):
        with pytest.raises(OSError, match=f"{refusal.code}|can't store") as caught:
            storage.write("jobs/c", BytesIO(content))
        assert is_full(caught.value)
    storage.remove("jobs/a")
    assert remains(storage) == []


@pytest.mark.parametrize(
    ("refusal", "number"),
    [
        (Refusal(400, "ExpiredToken"), errno.EACCES),
        (Refusal(404, "NoSuchBucket"), errno.EACCES),
        (Refusal(400, "RequestTimeout"), errno.EIO),
        (Refusal(429, "SlowDown"), errno.EIO),
        (Refusal(500, "InternalError"), errno.EIO),
        (Refusal(503, "SlowDownWrite"), errno.EIO),
    ],
)
def test_a_refusal_is_told_from_an_outage(proxy, refusal, number):
    storage = open_storage(proxy.new_storage())
    proxy.rule = lambda request: request.command == "PUT" and refusal
    with pytest.raises(OSError, match=refusal.code) as caught:
        storage.write("a", BytesIO(b"x"))
    assert caught.value.errno == number


@pytest.mark.parametrize("up", [[False] * 3, [False, True, False], [True, False, True, False]])
def test_seaweedfs_is_not_full_if_it_was_down_around_a_failed_write(seaweedfs, up, monkeypatch):
    def rule(request):
        if request.path.endswith("capacity.xml"):
            return not answers.pop(0) and Refusal()
        return Refusal(500, "InternalError", server="SeaweedFS")

    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    answers = list(up)
    with proxying(seaweedfs) as proxy:
        storage = open_storage(proxy.new_storage())
        proxy.rule = rule
        with pytest.raises(OSError, match="InternalError") as caught:
            storage.write("a", BytesIO(b"x"))
    assert (caught.value.errno, answers) == (errno.EIO, [])


def test_one_incomplete_body_is_no_full_minio(proxy):
    storage = open_storage(proxy.new_storage())
    verdicts = iter([Refusal(400, "IncompleteBody", server="MinIO")])
    proxy.rule = lambda _: next(verdicts, None)
    storage.write("a", BytesIO(b"x"))
    assert read(storage, "a") == b"x"


def test_an_absent_server_is_an_outage_without_the_secret():
    with pytest.raises(OSError, match="Could not connect") as caught:
        open_storage(f"s3://key:hunter2@bucket?endpoint=http://{HOST}:{free_port()}")
    assert caught.value.errno == errno.EIO
    assert "hunter2" not in str(caught.value)


def test_a_wrong_secret_is_refused(seaweedfs):
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch"):
        open_storage(seaweedfs.url.replace(seaweedfs.secret_key, "wrong"))


@pytest.mark.parametrize("refusal", [Refusal(), Refusal(501, "NotImplemented")])
def test_deleting_needs_no_bulk_delete_and_no_list_of_uploads(proxy, refusal, caplog):
    def rule(request):
        query = request.path.partition("?")[2]
        listing = request.command == "GET" and query.startswith("uploads")
        return (listing or query.startswith("delete")) and refusal

    proxy.rule = rule
    storage = open_storage(proxy.new_storage())
    storage.write("jobs/a/large", BytesIO(LARGE))
    storage.write("jobs/a/small", BytesIO(b"x"))
    storage.remove("jobs/a")
    assert storage.keys("") == []
    assert caplog.text.count("lifecycle rule") == 1


def test_what_can_be_deleted_is_and_the_rest_is_an_error(proxy):
    storage = open_storage(proxy.new_storage())
    for name in "abcdefghijkl":
        storage.write(f"jobs/1/{name}", BytesIO(b"x"))
    proxy.rule = lambda request: request.path.endswith("1/a") and Refusal()
    with pytest.raises(PermissionError):
        storage.remove("jobs/1")
    assert storage.keys("") == ["jobs/1/a"]

    proxy.rule = lambda request: "?uploads" in request.path and Refusal(503, "SlowDown")
    with pytest.raises(OSError, match="SlowDown"):
        storage.remove("jobs/1")
    assert storage.keys("") == []


def test_a_killed_writers_parts_leave_minios_disk_even_after_a_restart():
    with installed(MinIO) as minio:
        uploads = minio.folder / "data/.minio.sys/multipart"
        kill_a_writer(minio.url, "jobs/a/b")
        minio.restart()
        assert list(uploads.rglob("part.*"))
        open_storage(minio.url).remove("jobs/a")
        assert list(uploads.rglob("part.*")) == []


@pytest.mark.parametrize("kind", ["seaweedfs", "minio"])
def test_unmarked_uploads_are_swept_too_but_no_other_jobs(kind, request):
    server = request.getfixturevalue(kind)
    url = server.new_storage()
    prefix = Bucket.from_url(url).prefix
    with server.client() as client:
        for key in ("jobs/1/a", "jobs/10/a"):
            client.create_multipart_upload(Bucket="unmingle", Key=f"{prefix}/{key}")
    storage = open_storage(url)
    storage.remove("jobs/1")
    assert [each["Key"] for each in storage.unfinished_uploads()] == [f"{prefix}/jobs/10/a"]


def test_a_second_try_clears_what_an_outage_left_of_the_first(proxy):
    storage = open_storage(proxy.new_storage())
    proxy.rule = lambda _: proxy.sent("PUT", "partNumber=2") and Refusal(503, "SlowDown")
    with pytest.raises(OSError, match="SlowDown"):
        storage.write("jobs/a", BytesIO(LARGE))
    proxy.rule = lambda _: None
    assert storage.unfinished_uploads()
    storage.write("jobs/a", BytesIO(LARGE))
    assert remains(storage) == ["jobs/a"]


@pytest.mark.parametrize("span", [range(len(LARGE)), range(7, 5 * 2**20)])
def test_a_download_is_one_get(proxy, span):
    storage = open_storage(proxy.new_storage())
    storage.write("audio", BytesIO(LARGE))
    proxy.requests.clear()
    assert b"".join(storage.read("audio", span)) == LARGE[span.start : span.stop]
    assert len(proxy.sent("GET")) == 1


def test_a_download_that_is_cut_goes_on_and_is_never_silently_short(proxy):
    storage = open_storage(proxy.new_storage())
    storage.write("audio", BytesIO(LARGE))
    proxy.rule = lambda _: Cut(after=5 * 2**20 + 3)
    assert b"".join(storage.read("audio", range(len(LARGE)))) == LARGE
    proxy.rule = lambda _: Cut(after=0)
    with pytest.raises(OSError, match=f"IncompleteRead|expected is {len(LARGE)}"):
        read(storage, "audio")
