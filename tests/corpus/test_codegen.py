import io

import pytest
from support.kit import exactly
from support.modules import check_types, class_named, import_source

import avrocore
from avrocore.records import generate_module, schema_of


@pytest.mark.parametrize("style", ["dataclass", "pydantic", "msgspec"])
def test_generated_modules_import_check_and_round_trip(valid_files, tmp_path, style):
    done = 0
    for index, path in enumerate(valid_files):
        reader = avrocore.reader(path, return_named_type=True)
        rows, schema = exactly(list(reader)), reader.writer_schema
        if not isinstance(schema, dict) or "fields" not in schema:
            continue
        module = import_source(generate_module(schema, style), tmp_path / f"module{index}.py")
        cls = class_named(module, schema["name"])
        assert schema_of(cls) == module.SCHEMA == schema, path
        instances = list(avrocore.reader(path, type=cls))
        assert all(type(one) is cls for one in instances)
        avrocore.writer(out := io.BytesIO(), module.SCHEMA, instances)
        assert (
            exactly(list(avrocore.reader(io.BytesIO(out.getvalue()), return_named_type=True)))
            == rows
        ), path
        done += 1
    check_types(tmp_path)
    assert done > 50
