"""Prints every dependency of the package and its extras, pinned to the lowest declared version."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
declared = set(project["dependencies"]).union(*project["optional-dependencies"].values())
for requirement in sorted(declared):
    if not requirement.startswith("avrocore["):
        print(requirement.replace(">=", "=="))
