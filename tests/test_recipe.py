"""The recipe for a new logical type in docs/architecture.md is complete."""

import shutil
from pathlib import Path

from support.pages import EXAMPLE, ROOT, run_python

import avrocore
from avrocore._columns.logical import IN_ARROW
from avrocore._model.logical import FAMILIES, VENDOR_TYPES

USE = """
import io, json, sys
from ipaddress import IPv6Address
sys.path.insert(0, "")
import avrocore
from avrocore import arrow
from avrocore.cli.main import main
from avrocore.records import generate_module
from avrocore.utils import generate_one

address = {"type": "fixed", "name": "Address", "size": 16, "logicalType": "ipv6"}
fields = [{"name": "ip", "type": [address, "long"], "default": "\\0" * 15 + "\\2"}]
schema, rows = {"type": "record", "name": "Host", "fields": fields}, [{"ip": IPv6Address("::1")}]
avrocore.writer("a.avro", schema, [*rows, {}, generate_one(schema)])
read = list(avrocore.reader("a.avro"))
assert read[:2] == [*rows, {"ip": IPv6Address("::2")}]

arrow.write_table(arrow.read_table("a.avro"), "b.avro")
assert list(avrocore.reader("b.avro")) == read
avrocore.json_writer(text := io.StringIO(), schema, read)
assert list(avrocore.json_reader(io.StringIO(text.getvalue()), schema)) == read

open("hosts.py", "w").write(generate_module(schema))
from hosts import Host
assert [Host(**row) for row in read] == list(avrocore.reader("a.avro", type=Host))
assert Host().ip == IPv6Address("::2")

open("line.json", "w").write('{"ip": "::1"}')
main(["avrocore", "write", "--schema", "a.avro", "line.json", "c.avro"])
main(["avrocore", "cat", "c.avro"])
"""


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def test_three_files_make_a_logical_type(tmp_path):
    package = shutil.copytree(Path(avrocore.__file__).parent, tmp_path / "avrocore")
    examples = EXAMPLE.findall((ROOT / "docs" / "architecture.md").read_text("utf-8"))
    [family] = [example for example in examples if "(Family)" in example]
    (package / "_model/logical/addresses.py").write_text(family, "utf-8")
    table = "FAMILIES: list[Family] = ["
    added = f"from avrocore._model.logical.addresses import ADDRESS\n{table}ADDRESS,"
    replace(package / "_model/logical/__init__.py", table, added)
    row = "logical.BIG_DECIMAL: None,"
    replace(package / "_columns/logical.py", row, f"{row} logical.ADDRESS: None,")
    assert run_python("-c", USE, folder=tmp_path) == '{"ip": "::1"}\n'


def test_every_family_has_its_row_for_arrow():
    assert {*IN_ARROW} == {*FAMILIES, *(one.family for one in VENDOR_TYPES)}
