"""9 s of three synthetic voices at once, with no noise: the example's voices, in a dry room."""

from pathlib import Path

FOLDER = Path(__file__).parent / "data" / "crowd"
MIXTURE = FOLDER / "mixture.flac"
SOURCES = tuple(FOLDER / f"source_{number}.flac" for number in (1, 2, 3))
