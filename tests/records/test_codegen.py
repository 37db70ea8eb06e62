import dataclasses

import pytest
from support import kit
from support.kit import decode, encode, field, record
from support.modules import check_types, class_named, import_source
from workloads import WORKLOADS

from avrocore.errors import UsageError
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
LIBRARY_NAMES = ("_id", "copy", "json", "model_config", "model_dump_x", "msgspec", "pydantic")
DEFAULTS = record(
    "msgspec",
    **{name: field("int", default=n) for n, name in enumerate(LIBRARY_NAMES)},
    hidden=field(kit.enum("E", "_E__x", "y"), default="_E__x"),
    inner=field(record("pydantic", **{"in": kit.array("int")}), default={"in": [1]}),
    span=field(kit.DURATION, default="\x01" + "\0" * 11),
    day=field(kit.DATE, default=3),
    never=field(kit.array([]), default=[]),
    last="long",
)
CASES["defaults"] = DEFAULTS, [{"last": 1}]
STYLES = ("dataclass", "pydantic", "msgspec")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", CASES)
def test_generated_classes_carry_their_schema_and_its_data(tmp_path, name, style):
    schema, records = CASES[name]
    module = import_source(generate_module(schema, style), tmp_path / "generated.py")
    cls = class_named(module, ".".join(filter(None, [schema.get("namespace"), schema["name"]])))
    assert schema_of(cls) == schema
    for message in (encode(schema, one) for one in records):
        instance = decode(schema, message, type=cls)
        assert isinstance(instance, cls) and hasattr(instance, "__dict__") == (style == "pydantic")
        assert encode(schema, instance) == message


def test_generated_modules_pass_strict_type_checks_and_keep_the_docs(tmp_path):
    modules = {
        (name, style): import_source(
            generate_module(schema, style), tmp_path / f"{style}_{name}.py"
        )
        for name, (schema, _) in CASES.items()
        for style in STYLES
    }
    check_types(tmp_path)
    for style in STYLES:
        assert class_named(modules["awkward", style], "class").__doc__.startswith('ends """ here\\')


@pytest.mark.parametrize("style", STYLES)
def test_the_aliases_of_a_generated_class_hold_wherever_it_is_used(tmp_path, style):
    new = record("R", name=field("string", default="lost", aliases=["old"]))
    cls, old = (
        import_source(generate_module(new, style), tmp_path / "r.py").R,
        record("R", old="string"),
    )
    subclass, value = type(cls)("Mine", (cls,), {"__module__": __name__}), {"old": "kept"}
    assert decode(old, encode(old, value), type=subclass) == subclass(name="kept")
    nested = kit.array(["null", old])
    assert decode(nested, encode(nested, [value]), type=list[cls | None]) == [cls(name="kept")]


@pytest.mark.parametrize("style", STYLES)
def test_a_generated_class_has_the_defaults_of_its_schema(tmp_path, style):
    cls = class_named(import_source(generate_module(DEFAULTS, style), tmp_path / "d.py"), "msgspec")
    assert encode(DEFAULTS, cls(last=1)) == encode(DEFAULTS, {"last": 1})


def test_a_subclass_adds_fields_to_what_its_generated_base_knows(tmp_path):
    email = field("string", aliases=["mail"], default="")
    user = record("shop.User", email=email, pin=field("int", default=0)) | {"aliases": ["Person"]}
    base = import_source(generate_module(user), tmp_path / "users.py").User
    aged = dataclasses.make_dataclass("Aged", [("age", int, 0)], bases=(base,))
    old = record("Person", mail="string", age="long")
    assert decode(old, encode(old, {"mail": "a", "age": 3}), type=aged) == aged("a", 0, 3)
    added = {"name": "age", "type": "long", "default": 0}
    assert schema_of(aged) == user | {"fields": [*user["fields"], added]}
    renamed = type("Renamed", (aged,), {"__avro_name__": "shop.Customer"})
    assert schema_of(renamed) == record("shop.Customer") | {"fields": [*user["fields"], added]}


def test_generated_classes_that_share_a_type_define_it_once(tmp_path):
    both = [record("A", e=kit.enum("E", "X")), record("B", e="E")]
    module = import_source(generate_module(both), tmp_path / "both.py")
    fields = [("a", module.A), ("b", module.B), ("again", module.A)]
    expected = record("R", a=both[0], b=both[1], again="A")
    assert schema_of(dataclasses.make_dataclass("R", fields)) == expected
    other = import_source(generate_module(record("C", e=kit.enum("E", "Y"))), tmp_path / "c.py")
    with pytest.raises(TypeError, match="two classes are named E"):
        schema_of(module.A | other.C)


def test_an_unknown_style():
    with pytest.raises(UsageError, match="pydantic"):
        generate_module(DEFAULTS, "attrs")


def test_a_generated_enum_keeps_its_default(tmp_path):
    cls = import_source(generate_module(kit.enum("S", "A", "B", default="B")), tmp_path / "s.py").S
    assert kit.trip(kit.enum("S", "C", "A"), "C", type=cls) is cls.B
