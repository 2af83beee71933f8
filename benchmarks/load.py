"""The API under load: its memory through large transfers, and its latency beside busy workers.

    python -m benchmarks.load memory --gib 2
    python -m benchmarks.load uploads
    python -m benchmarks.load polling

All drive a real embedded service, and read Linux's /proc.
"""

import argparse
import asyncio
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier
from time import perf_counter

import httpx
import numpy as np
import soundfile

from tests.acceptance.processes import Installation, until
from tests.jobs.samples import EXAMPLE, post, speech
from unmingle.jobs.settings import Settings

MIB = 2**20
TARGET_GROWTH_MIB = 100
TARGET_RATIO = 5


def resident_mib(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def reset_peak(pid: int) -> float:
    """Have the peak start again from what the process holds now, and return that."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return resident_mib(pid, "VmRSS")


def write_recording(path: Path, size: int) -> None:
    """The example, repeated. 64-bit samples give the worker the least to do for each byte."""
    samples, _ = soundfile.read(EXAMPLE / "mixture.flac")
    with soundfile.SoundFile(path, "w", 48000, samples.shape[1], "DOUBLE") as file:
        for _ in range(-(-size // samples.nbytes)):
            file.write(samples)


def download(client: httpx.Client, url: str) -> int:
    with client.stream("GET", url) as reply:
        return sum(map(len, reply.raise_for_status().iter_raw()))


_CHEAPLY = {"sources": 2, "method": "mask", "hop_ms": 64}
"""The method changes only how long the API waits."""


def memory(folder: Path, gib: float) -> None:
    recording = folder / "huge.wav"
    write_recording(recording, int(gib * 2**30))
    with Installation(folder) as service:
        client, pid = service.start("embedded").client, service.api.popen.pid
        client.timeout = 600
        before = reset_peak(pid)
        print(f"The API holds {before:.0f} MiB. It may grow by {TARGET_GROWTH_MIB} MiB.\n")
        print("| After | Moved | Growth of the peak |\n|---|---|---|")

        def report(step: str, size: int) -> None:
            growth = resident_mib(pid, "VmHWM") - before
            print(f"| {step} | {size / MIB:,.0f} MiB | {growth:.1f} MiB |", flush=True)

        with recording.open("rb") as upload:
            url = post(client, upload, **_CHEAPLY).raise_for_status().headers["location"]
        report("The upload", recording.stat().st_size)
        recording.unlink()
        while not (job := client.get(url, headers={"Prefer": "wait=60"}).json())["finished_at"]:
            pass
        if job["status"] != "succeeded":
            raise SystemExit(f"The job did not succeed: {job['error']}")
        report("The sources", sum(download(client, source["url"]) for source in job["sources"]))
        report("The archive", download(client, f"{url}/archive"))


def send_together(url: httpx.URL, clients: int, form: bytes) -> Counter[int]:
    """The statuses of the replies. No upload ends until all the others are about to."""
    barrier = Barrier(clients)
    headers = {"Content-Type": "multipart/form-data; boundary=edge", "Content-Length": len(form)}

    def body() -> Iterator[memoryview]:
        yield memoryview(form)[:-10]
        barrier.wait(600)
        yield memoryview(form)[-10:]

    def send(_: int) -> int:
        with closing(HTTPConnection(url.host, url.port, timeout=600)) as connection:
            connection.request("POST", "/v1/separations", body(), headers)
            return connection.getresponse().status

    with ThreadPoolExecutor(clients) as pool:
        return Counter(pool.map(send, range(clients)))


def uploads(folder: Path, clients: int, files: int, kib: list[int], format: str) -> None:
    """Each size meets a new service. Past 32 files, a form is refused once its headers are read."""
    print(f"{clients} uploads of {files} files at once. It may grow by {TARGET_GROWTH_MIB} MiB.\n")
    print("| Each file | Replies | The API held | Growth of the peak |\n" + "|---" * 4 + "|")
    noise = np.random.default_rng(0).uniform(-1, 1, 512 * max(kib))
    for size in kib:
        soundfile.write(file := BytesIO(), noise[: 512 * size], 16000, format=format)
        form = httpx.Request(
            "POST",
            "/",
            files=[("audio", file.getvalue())] * files,
            data={"sources": "2"},
            headers={"Content-Type": "multipart/form-data; boundary=edge"},
        )
        limits = {"max_idle_seconds": 600, "max_memory_bytes": 2**40}
        with TemporaryDirectory(dir=folder) as own, Installation(Path(own), **limits) as service:
            client, pid = service.start("embedded").client, service.api.popen.pid
            before = reset_peak(pid)
            replies = send_together(client.base_url, clients, form.read())
            growth = resident_mib(pid, "VmHWM") - before
        statuses = ", ".join(f"{count} of {status}" for status, count in replies.items())
        row = f"{len(file.getvalue()):,} bytes | {statuses} | {before:.0f} MiB | {growth:.1f} MiB"
        print(f"| {row} |", flush=True)


async def poll(url: httpx.URL, clients: int, seconds: float, pause: float) -> list[float]:
    """Each request's latency, or infinity for an error. Bare sockets keep the clients cheap."""
    request = f"GET {url.path} HTTP/1.1\r\nHost: {url.host}\r\n\r\n".encode()
    end = perf_counter() + seconds
    latencies = []

    async def client(seed: int) -> None:
        pauses = np.random.default_rng(seed)
        reader, writer = await asyncio.open_connection(url.host, url.port)
        while perf_counter() < end:
            await asyncio.sleep(pauses.uniform(0, 2 * pause))
            began, latency = perf_counter(), np.inf
            with suppress(OSError, EOFError):
                writer.write(request)
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 10)
                await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                if head.startswith(b"HTTP/1.1 200"):
                    latency = perf_counter() - began
            latencies.append(latency)
        writer.close()

    await asyncio.gather(*map(client, range(clients)))
    return latencies


def polling(folder: Path, clients: int, seconds: float, pause: float, rounds: int) -> None:
    """Idle and busy take turns, so that they meet the same machine."""
    cores = len(os.sched_getaffinity(0))
    latencies: dict[str, list[float]] = {"Idle": [], "Separating": []}
    niceness = Settings.model_fields["worker_niceness"].default
    with Installation(folder, workers=cores, threads=1, worker_niceness=niceness) as service:
        client = service.start("embedded").client
        until(lambda: len(service.api.logged("worker_ready")) == cores)
        polled = client.base_url.join(post(client).headers["location"])
        client.get(polled, headers={"Prefer": "wait=60"})
        recording = speech(300)

        def running() -> int:
            return len(client.get("/v1/separations?status=running").json()["items"])

        for _ in range(rounds):
            latencies["Idle"] += asyncio.run(poll(polled, clients, seconds, pause))
            jobs = [post(client, recording).headers["location"] for _ in range(8 * cores)]
            until(lambda: running() == cores)
            latencies["Separating"] += asyncio.run(poll(polled, clients, seconds, pause))
            if client.get(jobs[-1]).json()["status"] != "queued":
                raise SystemExit("The workers ran out of jobs. Choose fewer --seconds.")
            for job in reversed(jobs):
                client.delete(job)
            # A worker is idle again once it has finished a clip that came after those.
            for job in [post(client).headers["location"] for _ in range(2 * cores)]:
                client.get(job, headers={"Prefer": "wait=60"})
            until(lambda: not any(service.data_dir.glob("scratch-*/*")))

    print(f"{clients} clients, each pausing {pause} s on average. {cores} one-thread workers.")
    print(f"The target is no errors, and a ratio of at most {TARGET_RATIO}.\n")
    print("| Workers | Requests | Errors | Median | p99 | Ratio of p99 |\n" + "|---" * 6 + "|")
    idle = np.quantile(latencies["Idle"], 0.99, method="higher")
    for state, times in latencies.items():
        median, p99 = np.quantile(times, [0.5, 0.99], method="higher")
        print(
            f"| {state} | {len(times):,} | {np.isinf(times).sum()} | {1000 * median:.1f} ms "
            f"| {1000 * p99:.1f} ms | {p99 / idle:.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the API under load.")
    rows = parser.add_subparsers(required=True)
    row = rows.add_parser("memory", help="A huge upload and its downloads.")
    row.set_defaults(measure=memory)
    row.add_argument("--gib", type=float, default=2)
    row = rows.add_parser("uploads", help="Many uploads of many small files, all at once.")
    row.set_defaults(measure=uploads)
    row.add_argument("--clients", type=int, default=64)
    row.add_argument("--files", type=int, default=127)
    row.add_argument(
        "--kib", type=int, nargs="+", default=[1, 64, 1023, 1025], help="Sizes, as 16-bit WAV."
    )
    row.add_argument("--format", default="WAV", help="As soundfile names it, such as MP3.")
    row = rows.add_parser("polling", help="Polling beside idle and busy workers.")
    row.set_defaults(measure=polling)
    row.add_argument("--clients", type=int, default=100)
    row.add_argument("--seconds", type=float, default=10, help="The length of each turn.")
    row.add_argument("--pause", type=float, default=0.5, help="0 polls without a break.")
    row.add_argument("--rounds", type=int, default=3)
    arguments = vars(parser.parse_args())
    with TemporaryDirectory() as folder:
        arguments.pop("measure")(Path(folder), **arguments)


if __name__ == "__main__":
    main()
