"""Types that are spread over files, and protocols as schemas."""

import pytest
from support.folders import save
from support.kit import array, enum, record, trip

import avrocore
from avrocore import errors, idl
from avrocore.schema import load_schema, to_parsing_canonical_form

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
PART = record("shop.Part", kind=enum("Kind", "BOLT"))
WHOLE = to_parsing_canonical_form(record("shop.Order", part=PART, kind="Kind"))
PART_FILES = {
    "any.avsc": PART,
    "nested.AVSC": array(record("other.Holder", part=PART)),
    "any.avpr": {"protocol": "P", "namespace": "shop", "types": [PART | {"name": "Part"}]},
    "any.avdl": "namespace shop; record Part { Kind kind; } enum Kind { BOLT }",
}
ORDER_FILES = {
    "order.avsc": record("shop.Order", part="Part", kind="shop.Kind"),
    "order.avdl": "namespace shop; record Order { Part part; Kind kind; }",
    "order.avpr": {"protocol": "shop.P", "types": [record("Order", part="Part", kind="Kind")]},
}


@pytest.mark.parametrize("part", PART_FILES)
@pytest.mark.parametrize("order", ORDER_FILES)
@pytest.mark.parametrize("folder", ["a", "lib/_deep/er"])
def test_a_type_is_found_in_whichever_file_defines_it(order, part, folder):
    broken = {"a/broken.avsc": "{", "lib/broken.avdl": "record", "lib/odd.avsc": [1, {"type": []}]}
    save({f"a/{order}": ORDER_FILES[order], f"{folder}/{part}": PART_FILES[part], **broken})
    assert to_parsing_canonical_form(load_schema(f"a/{order}", ["lib"])) == WHOLE


def test_the_nearest_definition_wins():
    def found():
        return load_schema("a/r.avsc", "lib")["fields"][0]["type"]["symbols"]

    save({"a/r.avsc": record("R", e="E")})
    for name, symbol in [("lib/e.avsc", "FAR"), ("a/e1.avsc", "BESIDE"), ("a/E.avsc", "NAMED")]:
        save({name: enum("E", symbol)})
        assert found() == [symbol]


def test_a_type_s_own_references_are_looked_for_beside_it_first():
    files = {f"lib/{v}/e.avsc": enum("E", v) for v in ("v1", "v2")}
    save({"r.avsc": record("R", s="S"), "lib/v2/s.avsc": record("S", e="E"), **files})
    assert trip(load_schema("r.avsc", "lib"), {"s": {"e": "v2"}}) == {"s": {"e": "v2"}}


@pytest.mark.parametrize("fields", [{"s": "S", "e": "E"}, {"e": "E", "s": "S"}])
def test_a_borrowed_type_never_gets_another_definition_than_its_own(fields):
    save({"a/r.avsc": record("R", **fields), "a/e.avsc": enum("E", "LOCAL")})
    save({"lib/s.avsc": record("S", e="E"), "lib/e.avsc": enum("E", "THEIRS")})
    with pytest.raises(errors.SchemaParseException, match="E differs between"):
        load_schema("a/r.avsc", "lib")


def test_definitions_that_differ_name_both_files():
    save({"r.avsc": record("R", e="E"), "one.avsc": enum("E", "A", doc="Only a doc.")})
    save({"two.avdl": "enum E { A }"})
    assert load_schema("r.avsc")["fields"][0]["type"]["symbols"] == ["A"]
    save({"two.avdl": "enum E { B }"})
    with pytest.raises(errors.SchemaParseException, match="E differs between one.avsc and two"):
        load_schema("r.avsc")


def test_a_type_inside_a_borrowed_one_may_not_differ_either():
    save({"r.avsc": record("R", e=enum("E", "A"), s="S"), "s.avsc": record("S", e=enum("E", "B"))})
    with pytest.raises(errors.SchemaParseException, match="between r.avsc and s.avsc"):
        load_schema("r.avsc")


@pytest.mark.parametrize("name", ["a/r.avsc", "a/r.avdl"])
def test_a_missing_type_says_where_it_was_looked_for(name):
    save({"lib/e.avsc": "{", name: "record R { E e; }" if "dl" in name else record("R", e="E")})
    with pytest.raises(avrocore.AvroError, match=r"type E: .* in a, or below lib \(1 .*lib.e.avsc"):
        load_schema(name, ["lib"])
    with pytest.raises(errors.SchemaRepositoryError, match="nowhere does not exist"):
        load_schema(name, ["nowhere"])


def test_files_may_refer_to_each_other():
    save({"a.avdl": "record A { B? b; }", "b.avsc": record("B", a=["null", "A"])})
    value = {"b": {"a": {"b": None}}}
    assert trip(load_schema("a.avdl"), value) == value


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("enum E { A } record R { E e; } void ping();", {"e": "A"}),
        ("record R { S s; } record S { int n; }", {"s": {"n": 1}}),
        ("record R { int r; } error S { int s; }", {"s": 1}),
    ],
)
def test_a_protocol_serves_as_its_idl_does(body, value):
    save({"p.avdl": f'@namespace("n") protocol P {{ {body} }}'})
    protocol = idl.load("p.avdl")
    assert to_parsing_canonical_form(protocol) == to_parsing_canonical_form(load_schema("p.avdl"))
    assert trip(avrocore.parse_schema(protocol), value) == value
    avrocore.writer("a.avro", protocol, [value])
    assert "protocol" not in avrocore.reader("a.avro").metadata["avro.schema"]


def test_a_protocol_without_types_is_no_schema():
    with pytest.raises(errors.SchemaParseException, match="P has no types"):
        avrocore.parse_schema(idl.loads("protocol P { void ping(); }"))


def test_idl_takes_a_type_twice_only_if_it_is_alike():
    save({"e.avsc": record("S", n={"type": "int"})})
    twice = 'import schema "e.avsc"; /** Again. */ record S { %s n; }'
    assert idl.loads(twice % "int")["name"] == "S"
    with pytest.raises(errors.SchemaSyntaxError, match="S is declared twice, differently"):
        idl.loads(twice % "long")


@pytest.mark.parametrize(
    "message", ['void f(int n = "x");', "void f(union { int, int } n);", "void f(decimal(1, 2) n);"]
)
def test_idl_checks_the_parameters_of_messages(message):
    with pytest.raises(errors.SchemaSyntaxError, match="line 2"):
        idl.loads(f"protocol P {{\n{message} }}")


@pytest.mark.parametrize(
    ("comment", "doc"),
    [
        ("/** *Bold* text\n * goes on. */", "*Bold* text\ngoes on."),
        ("/** * One\n * * Two */", "* One\n* Two"),
        ("/**\n * **Bold**\n *\n * More.\n */", "**Bold**\n\nMore."),
        ("/**\n *Bold* text\n */", "*Bold* text"),
        ("/**\n ** One\n ** Two\n */", "One\nTwo"),
    ],
)
def test_a_doc_comment_loses_only_its_margin(comment, doc):
    assert idl.loads(f"{comment} record R {{}}")["doc"] == doc
