"""A recording to try: three synthetic voices converse over a fan, with their true images."""

from pathlib import Path

MIXTURE = Path(__file__).with_name("mixture.flac")
SOURCES = tuple(MIXTURE.with_name(f"source_{number}.flac") for number in (1, 2, 3))
