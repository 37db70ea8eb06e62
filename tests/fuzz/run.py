"""Runs one target under atheris: `run.py TARGET CORPUS_FOLDER [libFuzzer options]`."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["avrocore"]):
    from support.targets import TARGETS

name, corpus, *options = sys.argv[1:]
target, seeds = TARGETS[name]
Path(corpus).mkdir(parents=True, exist_ok=True)
for index, seed in enumerate(seeds()):
    Path(corpus, f"seed-{index}").write_bytes(seed)
atheris.Setup([sys.argv[0], corpus, *options], target)
atheris.Fuzz()
