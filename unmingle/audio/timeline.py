"""Telling real gaps from timestamps that merely jitter, bunch or jump back."""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeAlias, TypeVar

Content = TypeVar("Content")
Timed: TypeAlias = tuple[float | None, float, Content]
"""A frame's timestamp and length, in seconds, and its content."""

PRECISION = 0.002
"""Matroska's timestamps are whole milliseconds."""
JITTER = 0.05
_WINDOW_FRAMES, _WINDOW_SECONDS = 500, 10


def with_gaps(frames: Iterable[Timed[Content]]) -> Iterator[tuple[float, Timed[Content]]]:
    """Each frame, after the seconds that are missing before it.

    A frame's lag is its timestamp less the sound so far. Late frames raise it until the next ones
    catch up, but missing sound raises it for good. So a gap is the least of the coming lags, less
    the usual one. If it is short, it must also be whole frames long.
    """
    source = iter(frames)
    ahead: deque[Timed[Content]] = deque()
    lags: deque[float] = deque()
    past: deque[float] = deque(maxlen=_WINDOW_FRAMES)
    read = played = missing = latest = length = 0.0

    def pull() -> bool:
        nonlocal read, latest
        if frame := next(source, None):
            latest = latest if frame[0] is None else frame[0] - read
            read += frame[1]
            ahead.append(frame)
            lags.append(latest)
        return frame is not None

    while ahead or pull():
        gap = 0.0
        if past and lags[0] - missing > past[-1] + PRECISION:
            more = True
            while more and len(ahead) < _WINDOW_FRAMES and read - played < _WINDOW_SECONDS:
                more = pull()
            catching_up = not more and (len(lags) < 2 or lags[-1] < lags[-2] - PRECISION)
            step = 0 if catching_up else min(lags) - missing - statistics.median(past)
            whole = round(step / length) * length if length else 0
            if whole > 4 * PRECISION and abs(step - whole) < PRECISION:
                gap = whole
            elif step > JITTER:
                gap = step
        frame = ahead.popleft()
        length = frame[1]
        missing, played = missing + gap, played + length
        past.append(lags.popleft() - missing)
        yield gap, frame
