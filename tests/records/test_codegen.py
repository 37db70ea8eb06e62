import pytest
from support import kit
from support.kit import decode, encode, field, record
from support.modules import check_types, class_named, import_source
from workloads import WORKLOADS

from avrocore.records import generate_module, schema_of

DOC = 'ends """ here\\\n\x00 and "'
AWKWARD = record(
    "class",
    **{
        "from": "int",
        "from_": "string",
        "list": kit.array("int"),
        "__x": "int",
        "self": "int",
        "mro": "int",
    },
    one=record("a.Id", n="int"),
    two=record("b.Id", n=field("string", doc=DOC, default='"')),
    state=kit.enum("str", "None", "name", "mro", "_x_"),
) | {"doc": DOC}
VALUE = {"from": 1, "from_": "f", "list": [2], "__x": 3, "self": 4, "mro": 6, "one": {"n": 5}}
VALUE |= {"two": {"n": "s"}, "state": "_x_"}
CASES = {name: (shape.schema, shape.records(0.002)) for name, shape in WORKLOADS.items()}
CASES["awkward"] = AWKWARD, [VALUE]


@pytest.mark.parametrize("name", CASES)
def test_generated_classes_carry_their_schema_and_its_data(tmp_path, name):
    schema, records = CASES[name]
    module = import_source(generate_module(schema), tmp_path / "generated.py")
    cls = class_named(module, ".".join(filter(None, [schema.get("namespace"), schema["name"]])))
    assert schema_of(cls) == schema
    for message in (encode(schema, one) for one in records):
        instance = decode(schema, message, type=cls)
        assert isinstance(instance, cls) and not hasattr(instance, "__dict__")
        assert encode(schema, instance) == message


def test_generated_modules_pass_strict_type_checks_and_keep_the_docs(tmp_path):
    modules = {
        name: import_source(generate_module(schema), tmp_path / f"{name}.py")
        for name, (schema, _) in CASES.items()
    }
    check_types(tmp_path)
    assert class_named(modules["awkward"], "class").__doc__.startswith('ends """ here\\')


def test_the_aliases_of_a_generated_class_hold_wherever_it_is_used(tmp_path):
    new = record("R", name=field("string", default="lost", aliases=["old"]))
    cls, old = import_source(generate_module(new), tmp_path / "r.py").R, record("R", old="string")
    subclass, value = type("Mine", (cls,), {}), {"old": "kept"}
    assert decode(old, encode(old, value), type=subclass) == subclass("kept")
    nested = kit.array(["null", old])
    assert decode(nested, encode(nested, [value]), type=list[cls | None]) == [cls("kept")]
