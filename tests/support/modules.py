"""Imports and type-checks generated modules."""

import importlib.util
import sys

from mypy import api


def import_source(source, path):
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(f"generated_{abs(hash(path))}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def class_named(module, full_name):
    return next(
        one for one in vars(module).values() if getattr(one, "__avro_name__", None) == full_name
    )


def check_types(folder):
    report, errors, status = api.run(
        [
            "--strict",
            "--config-file=",
            "--follow-imports=silent",
            f"--cache-dir={folder}/.cache",
            str(folder),
        ]
    )
    assert status == 0, report + errors
