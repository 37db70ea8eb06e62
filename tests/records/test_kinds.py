"""One table of behaviours, over every kind of class."""

import datetime as dt
import io
import pickle

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from support import kit
from support.kinds import KINDS, define
from support.kit import array, decode, dump, encode, enum, field, load, mapping, record, trip

import avrocore
from avrocore.errors import ClassMismatchError, EncodeError
from avrocore.kafka import Context, Deserializer, Serializer
from avrocore.records import schema_of


def over(*left_out):
    return pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in left_out])


over_all = over()
over_instances = over("TypedDict")  # Its instances are dicts, which do not know their class.
over_full_classes = over("TypedDict", "NamedTuple")

ORDER = """
class State(enum.Enum):
    OPEN = "OPEN"
    PAID = "PAID"
Id = NewType("Id", int)
Tags = TypeAliasType("Tags", "frozenset[str]")
class Line(Record):
    sku: str
class Order(Record):
    id: Id
    state: State
    lines: Sequence[Line]
    tags: Tags
    seen: set[int]
    days: Mapping[str, dt.date]
    size: Literal["S"] | Literal["M", "L"] | None
    gift: Line | None
ORDER = Order(
    id=1, state=State.PAID, lines=[Line(sku="a")], tags=frozenset("x"), seen={3},
    days={"k": dt.date(2020, 1, 2)}, size="L", gift=None,
)
"""
ORDER_SCHEMA = record(
    "Order",
    id="long",
    state=enum("State", "OPEN", "PAID"),
    lines=array(record("Line", sku="string")),
    tags=array("string"),
    seen=array("long"),
    days=mapping(kit.DATE),
    size=["null", enum("Order_size", "S", "M", "L")],
    gift=["null", "Line"],
)
ORDER_ROW = {"id": 1, "state": "PAID", "lines": [{"sku": "a"}], "tags": ["x"], "seen": [3]}
ORDER_ROW |= {"days": {"k": dt.date(2020, 1, 2)}, "size": "L", "gift": None}


@over_all
def test_a_class_has_a_schema_and_gives_the_bytes_of_a_dict(kind):
    module = define(kind, ORDER)
    assert schema_of(module.Order) == ORDER_SCHEMA
    encoder, message = avrocore.Encoder(ORDER_SCHEMA, strict=True), encode(ORDER_SCHEMA, ORDER_ROW)
    assert [encoder.encode(module.ORDER) for _ in range(2)] == [message] * 2
    again = decode(ORDER_SCHEMA, message, type=module.Order)
    assert again == module.ORDER and repr(again) == repr(module.ORDER)


@over_instances
def test_instances_go_through_every_reader_and_writer(kind):
    module = define(kind, ORDER)
    cls, order = module.Order, module.ORDER
    assert load(dump(ORDER_SCHEMA, [order], validator=True), type=cls) == [order]
    avrocore.schemaless_writer(out := io.BytesIO(), ORDER_SCHEMA, order)
    assert avrocore.schemaless_reader(io.BytesIO(out.getvalue()), ORDER_SCHEMA, type=cls) == order
    avrocore.json_writer(text := io.StringIO(), ORDER_SCHEMA, [order])
    assert list(avrocore.json_reader(io.StringIO(text.getvalue()), ORDER_SCHEMA)) == [ORDER_ROW]
    client, ctx = SchemaRegistryClient.new_client({"url": "mock://"}), Context("orders")
    assert Deserializer(client, type=cls)(Serializer(client, cls)(order, ctx), ctx) == order
    encoder, decoder = pickle.loads(
        pickle.dumps((avrocore.Encoder(ORDER_SCHEMA), avrocore.Decoder(ORDER_SCHEMA, type=cls)))
    )
    assert decoder.decode(encoder.encode(order)) == order


@pytest.mark.parametrize("inner", KINDS)
@over_all
def test_kinds_nest_in_each_other(kind, inner):
    leaf = define(inner, "class Leaf(Record):\n    n: int")
    source = (
        f"from {leaf.__name__} import Leaf\nclass Tree(Record):\n    x: list[Leaf | str | None]"
    )
    cls = define(kind, source).Tree
    tree = cls(x=[leaf.Leaf(n=1), "a", None])
    assert repr(trip(schema_of(cls), tree, type=cls)) == repr(tree)


EVENTS = """
class Paid(Record):
    id: int
class Refunded(Record):
    id: int
class Envelope(Record, Generic[T]):
    after: T
"""


@over_instances
def test_a_class_goes_to_the_branch_that_bears_its_name(kind):
    module = define(kind, EVENTS)
    paid, refunded = module.Paid(id=1), module.Refunded(id=2)
    either = module.Paid | module.Refunded | list[int] | dict[str, int]
    found = load(dump(schema_of(either), [refunded, paid, [3]]), type=either)
    assert repr(found) == repr([refunded, paid, [3]])


@over_all
def test_generic_classes(kind):
    module = define(kind, EVENTS)
    envelope = module.Envelope
    assert schema_of(envelope[module.Paid | None]) == record(
        "Envelope_Paid_None", after=["null", record("Paid", id="long")]
    )
    debezium = record("db.Envelope", after=record("db.Value", id="int"))
    read = trip(debezium, {"after": {"id": 1}}, type=envelope[module.Paid])
    assert read == envelope(after=module.Paid(id=1))


@over_instances
def test_the_arguments_of_a_generic_class_pick_its_branch(kind):
    module = define(kind, EVENTS)
    schema = schema_of(module.Envelope[module.Paid] | module.Envelope[module.Refunded])
    value = module.Envelope(after=module.Refunded(id=2))
    assert trip(schema, value, return_record_name=True)[0] == "Envelope_Refunded"


@over("NamedTuple")
def test_a_class_that_fixes_the_arguments_of_its_base(kind):
    source = f"{EVENTS}\n@record\nclass Box(Envelope[list[T]], Generic[T]):\n    lid: T"
    fields = schema_of(define(kind, source).Box[int])["fields"]
    assert fields == record("Box", after=array("long"), lid="long")["fields"]


@over_all
def test_a_class_that_holds_itself(kind):
    cls = define(kind, 'class Link(Record):\n    next: "Link | None"').Link
    assert schema_of(cls) == kit.LINKED
    assert trip(kit.LINKED, cls(next=cls(next=None)), type=cls) == cls(next=cls(next=None))


@over_instances
def test_a_class_that_states_its_name_stands_for_no_other_record(kind):
    module = define(kind, f"{EVENTS}\nPaid.__avro_name__ = 'shop.Paid'")
    paid, other = module.Paid(id=1), record("shop.Refunded", id="long")
    for schema in (other, ["null", other], [other, record("Lost", id="long")]):
        with pytest.raises(EncodeError, match="Paid"):
            encode(schema, paid)
        with pytest.raises(ClassMismatchError, match="made for shop.Paid, not for shop.Refunded"):
            trip(schema, {"id": 1}, type=module.Paid | None)
    assert not avrocore.validate(paid, other, raise_errors=False)
    for schema in (record("v2.Paid", id="long"), other | {"aliases": ["Paid"]}):
        assert trip(schema, paid, type=module.Paid) == paid
    assert trip(other, module.Refunded(id=1), type=module.Envelope | module.Refunded).id == 1


TICKET = """
class State(enum.Enum):
    OPEN = "OPEN"
class Note(Record):
    text: str
class Ticket(Record):
    state: State
    extra: Note | int
"""


@over_all
def test_a_misfit_that_only_some_data_reaches_fails_only_then(kind):
    module = define(kind, TICKET)
    extra = ["null", record("Note", text="string"), record("Link", url="string"), "long"]
    schema = record("Ticket", state=enum("State", "HELD", "OPEN"), extra=extra, added="string")
    decoder, good = avrocore.Decoder(schema, type=module.Ticket), {"state": "OPEN", "added": ""}
    expected = module.Ticket(state=module.State.OPEN, extra=5)
    for change, path, cause in 2 * [
        ({"state": "HELD", "extra": 5}, "$.state", "lacks the symbol HELD"),
        ({"extra": {"url": "u"}}, "$.extra", "no class is named like the branch Link"),
        ({"extra": None}, "$.extra", "cannot hold a null"),
    ]:
        with pytest.raises(ClassMismatchError, match=cause) as caught:
            decoder.decode(encode(schema, good | change))
        assert caught.value.path == path
        assert decoder.decode(encode(schema, good | {"extra": 5})) == expected


@over_all
@pytest.mark.parametrize(
    ("annotation", "schema"),
    [("int", "string"), ("str", "long"), ("dt.datetime", "long"), ("list[int]", array("bytes"))],
)
def test_a_misfit_that_all_data_would_meet_is_refused_at_once(kind, annotation, schema):
    cls = define(kind, f"class R(Record):\n    x: {annotation}").R
    with pytest.raises(ClassMismatchError, match="cannot hold") as caught:
        avrocore.Decoder(record("R", x=schema), type=cls)
    assert caught.value.path == "$.x"
    with pytest.raises(ClassMismatchError, match="no default"):
        avrocore.Decoder(record("R", y=schema), type=cls)


@over_instances
def test_defaults(kind):
    cls = define(kind, "class R(Record):\n    a: int\n    b: str = 'x'\n    c: int | None = None").R
    expected = record("R", a="long", b=field("string", default="x"), c=kit.optional("long"))
    assert schema_of(cls) == expected
    assert trip(record("R", c="long", a="long"), {"a": 1, "c": 2}, type=cls) == cls(a=1, c=2)


@over_instances
def test_a_class_with_other_fields_than_the_schema_is_written_as_such_a_dict(kind):
    value = define(kind, "class R(Record):\n    a: int\n    b: int").R(a=1, b=2)
    schema = record("R", c=field("int", default=7), a="int")
    assert kit.decode(schema, encode(schema, value, ignore_extra=True)) == {"c": 7, "a": 1}
    with pytest.raises(EncodeError, match="more fields than the schema specifies: b"):
        encode(record("R", a="int"), value, strict=True, ignore_extra=True)
    with pytest.raises(EncodeError, match="no value and no default for d"):
        encode(record("R", d="int"), value, ignore_extra=True)
    with pytest.raises(EncodeError, match=r"\$\.b: must be string"):
        encode(record("R", b="string"), value, ignore_extra=True)
    branches = [record("Small", a="int"), record("Whole", a="int", b="int")]
    assert trip(branches, value) == {"a": 1, "b": 2}


@over_full_classes
def test_factories_and_hooks_run_once_for_each_instance(kind):
    module = define(
        kind,
        """
calls = []
def made():
    calls.append("factory")
    return len(calls)
class R(Record):
    id: int
    serial: int = factory(made)
    tags: list[str] = factory(list)
    def HOOK(self, *_):
        calls.append(self.id)
""",
    )
    assert [one.get("default") for one in schema_of(module.R)["fields"]] == [None, None, []]
    first, second = load(dump(kit.ROW, kit.ROWS[5:7]), type=module.R)
    assert module.calls == ["factory", 5, "factory", 6]
    assert (first.serial, second.serial) == (1, 3) and first.tags is not second.tags


@over_full_classes
def test_the_error_of_a_hook_comes_through_with_its_place(kind):
    source = "class R(Record):\n    n: int\n    def HOOK(self, *_):\n        1 / self.n"
    cls, schema = define(kind, source).R, mapping(array(record("R", n="int")))
    with pytest.raises(ZeroDivisionError) as caught:
        load(dump(schema, [{}, {"k": [{"n": 1}, {"n": 0}]}]), type=dict[str, list[cls]])
    [note] = pickle.loads(pickle.dumps(caught.value)).__notes__
    assert note.startswith("at $['k'][1] in record 2 (block at byte")


@over_full_classes
def test_a_field_with_another_name(kind):
    cls = define(kind, "class R(Record):\n    sender: str = renamed('From')").R
    schema = record("R", From="string")
    assert schema_of(cls) == schema
    instance = trip(schema, {"From": "me"}, type=cls)
    assert instance.sender == "me" and trip(schema, instance) == {"From": "me"}


@over_instances
def test_a_tuple_in_a_class_is_an_array(kind):
    cls = define(kind, "class R(Record):\n    x: tuple[str, ...] | str").R
    assert trip(schema_of(cls), cls(x=("string", "b")), type=cls) == cls(x=("string", "b"))


@over_all
def test_an_annotation_that_does_not_resolve_is_refused_at_once(kind):
    cls = define(kind, 'class R(Record):\n    x: "Missing"').R
    with pytest.raises(ClassMismatchError, match="do not resolve.*Missing"):
        avrocore.Decoder(["null", record("R", x="int")], type=cls | None)


@over_full_classes
def test_a_hook_cannot_end_a_file_in_silence(kind):
    source = "class R(Record):\n    id: int\n    def HOOK(self, *_):\n        next(iter(()))"
    with pytest.raises(RuntimeError, match="StopIteration"):
        load(dump(kit.ROW, kit.ROWS), type=define(kind, source).R)


@over("TypedDict", "NamedTuple", "dataclass", "slotted dataclass")
def test_a_schema_may_ignore_an_alias(kind):
    cls = define(kind, "class R(Record):\n    sender: str = renamed('From')").R
    schema = record("R", sender=kit.optional("string"))
    assert trip(schema, trip(schema, {"sender": "me"}, type=cls)) == {"sender": "me"}


@over_all
def test_a_new_branch_does_not_stop_a_class_of_another_name(kind):
    cls = define(kind, "class Card(Record):\n    number: str").Card
    grown = ["null", record("Cash", cents="int"), record("CardRecord", number="string")]
    assert trip(grown, {"number": "1"}, type=cls | None) == cls(number="1")
    with pytest.raises(ClassMismatchError, match="Cash"):
        trip(grown, {"cents": 1}, type=cls | None)
