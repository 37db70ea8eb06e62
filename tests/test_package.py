"""The package loads its parts on first use."""

import runpy
from pathlib import Path

import pytest
from support.pages import run_python

import avrocore


def test_type_checkers_see_the_same_names():
    stub = runpy.run_path(str(Path(avrocore.__file__).with_suffix(".pyi")))
    assert sorted(stub["__all__"]) == sorted(avrocore.__all__)
    assert all(stub[name] is getattr(avrocore, name) for name in avrocore.__all__)
    assert {*avrocore.__all__} <= {*dir(avrocore)} and not hasattr(avrocore, "nothing")


@pytest.mark.parametrize("name", [*avrocore.__all__, "io.binary_decoder"])
def test_any_name_may_be_the_first_and_needs_no_extra(name):
    loaded = run_python("-c", f"import avrocore, sys; avrocore.{name}; print(*sys.modules)").split()
    assert "avrocore" in loaded and not {"pyarrow", "lark", "numpy", "confluent_kafka"} & {*loaded}


def test_reading_a_table_does_not_load_pandas(tmp_path):
    """That takes 45 MiB, and on a free-threaded CPython turns the GIL on."""
    avrocore.writer(tmp_path / "a.avro", "long", [1])
    script = "import avrocore.arrow, sys; avrocore.arrow.read_table('a.avro'); print(*sys.modules)"
    assert {"pandas", "pyarrow"} & {*run_python("-c", script, folder=tmp_path).split()} == {
        "pyarrow"
    }
