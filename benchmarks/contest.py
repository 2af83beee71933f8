"""What the benchmarks share: choosing scenes and contenders, timing a call, printing a table."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import unmingle
from benchmarks.corpus import Scene, load_scenes
from benchmarks.peers import PEERS, Separator
from unmingle.base.recording import Samples
from unmingle.separation.registry import METHODS

Result = TypeVar("Result")


def scene_parser(description: str | None, suites: list[str] | None = None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="the folder that holds scenes/SUITE/NAME/")
    parser.add_argument(
        "--suites", nargs="+", default=suites, help=f"default: {' '.join(suites or ['all'])}"
    )
    parser.add_argument("--match", default="", help="only scenes with this in their name")
    return parser


def add_contenders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--methods",
        nargs="*",
        choices=["best", *METHODS],
        default=list(METHODS),
        help="unmingle's methods; default: all",
    )
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=list(PEERS),
        default=list(PEERS),
        help="default: all. They are slow: name none to leave them out",
    )


def chosen_scenes(arguments: Namespace) -> list[Scene]:
    try:
        return load_scenes(arguments.corpus, arguments.suites, arguments.match)
    except FileNotFoundError as error:
        raise SystemExit(error) from None


def chosen_contenders(arguments: Namespace) -> dict[str, Separator]:
    peers = {name: PEERS[name] for name in arguments.peers}
    return peers | {method: partial(_separate, method) for method in arguments.methods}


def _separate(method: str, scene: Scene) -> Samples:
    return unmingle.separate(scene.mixture, scene.rate, sources=scene.sources, method=method).images


def timed(call: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The call's result and its wall-clock seconds."""
    start = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - start


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print(f"## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
