"""Submit jobs to a real installation on loopback while its parts are killed, then audit it."""

import os
import shutil
import signal
import sys
import tempfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from tests.chaos.clients import Clients
from tests.chaos.faults import FAULTS
from tests.chaos.rig import MODES, Rig
from tests.chaos.run import run
from tests.disks import NO_MOUNT, can_mount, namespace

RECOVERY_SECONDS = 30


def main():
    names = [fault.__name__ for fault in FAULTS["scaled"]]
    parser = ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--kinds", nargs="+", choices=names, default=names)
    parser.add_argument("--lease", type=float, default=3, help="in seconds")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if min(arguments.jobs, arguments.faults) < 1:
        parser.error("give at least one job and one fault")
    if "fill_disks" in arguments.kinds and not can_mount():
        if not namespace():
            parser.error(f"fill_disks {NO_MOUNT}. Name the other faults after --kinds")
        command = [*namespace(), sys.executable, "-m", "tests.chaos", *sys.argv[1:]]
        os.execvp(command[0], command)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    passed = [passes(mode, arguments) for mode in arguments.modes]
    sys.exit(not all(passed))


def passes(mode, arguments):
    folder = Path(tempfile.mkdtemp(prefix="unmingle-chaos-"))
    say = partial(print, flush=True)
    say(
        f"## {mode}, with a lease of {arguments.lease:g} s. A failed run keeps its logs in {folder}"
    )
    room = arguments.jobs + arguments.faults if "fill_disks" in arguments.kinds else None
    with Rig(mode, folder, arguments.lease, room) as rig:
        rig.start()
        with Clients(rig.client, rig.site) as clients:
            report = run(
                rig,
                clients,
                jobs=arguments.jobs,
                faults=arguments.faults,
                kinds=[fault for fault in FAULTS[mode] if fault.__name__ in arguments.kinds],
                seed=arguments.seed,
                say=say,
            )

    say(f"jobs: {len(clients.promised_ids())}\nfaults: {dict(report.faults)}")
    say(f"attempts repeated: {report.attempts_repeated}")
    for check, found in report.findings.items():
        say(f"{check}: {len(found)}", *found[:5])
    if slowest := max(report.recovery_seconds, default=0):
        say(f"a killed worker's job ran again within: {slowest:.1f} s")
    passed = slowest <= RECOVERY_SECONDS and not any(report.findings.values())
    if passed:
        shutil.rmtree(folder)
    say("passed" if passed else "FAILED")
    return passed


if __name__ == "__main__":
    main()
