"""Prints pip constraints that hold each declared dependency at its lowest version."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["postgresql"], *extras["s3"]]:
    found = re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement)
    if not found:
        raise SystemExit(f"{requirement} declares no lowest version.")
    print(*found.groups(), sep="==")
