"""Under its own schema, an instance reads back equal or is refused."""

import dataclasses
import datetime as dt
import enum
import io
import itertools
import random
import uuid
from decimal import Decimal
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import msgspec
import pydantic
import pytest
from pydantic import BaseModel, field_serializer, model_serializer, model_validator
from support import kit
from support.kit import encode, record, trip
from typing_extensions import TypedDict

import avrocore
from avrocore import errors
from avrocore.messages import SingleObjectEncoder
from avrocore.records import schema_of
from avrocore.schema import lint


class Colour(enum.Enum):
    RED = "RED"
    BLUE = "BLUE"


SCALARS = {
    type(None): [None],
    bool: [True, False],
    int: [0, -(2**63), 7],
    float: [0.1, 3.0],
    str: ["RED", "", "é", str(uuid.UUID(int=1))],
    bytes: [b"", b"\xff"],
    Colour: list(Colour),
    Literal["on", "off"]: ["on", "off"],
    uuid.UUID: [uuid.UUID(int=1)],
    Decimal: [Decimal("1.50"), Decimal(-3)],
    dt.date: [dt.date(1, 1, 1)],
    dt.time: [dt.time(1, 2, 3, 4)],
    dt.datetime: [kit.MOMENT, dt.datetime(2020, 1, 2, tzinfo=dt.UTC)],
    dt.timedelta: [dt.timedelta(1, milliseconds=5)] * 5 + [dt.timedelta(microseconds=1500)],
}
MAKERS = {
    "dataclass": lambda name, fields: dataclasses.make_dataclass(
        name,
        [(k, t, *(dataclasses.field(default=v) for v in d)) for k, t, d in fields],
        kw_only=True,
    ),
    "attrs": lambda name, fields: attrs.make_class(
        name,
        {k: attrs.field(type=t, default=d[0] if d else attrs.NOTHING) for k, t, d in fields},
        kw_only=True,
    ),
    "msgspec": lambda name, fields: msgspec.defstruct(
        name, [(k, t, *d) for k, t, d in fields], kw_only=True
    ),
    "pydantic": lambda name, fields: pydantic.create_model(
        name, **{k: (t, d[0] if d else ...) for k, t, d in fields}
    ),
    "NamedTuple": lambda name, fields: NamedTuple(name, [field[:2] for field in fields]),
}


class Classes:
    """Each method gives an annotation, and a function that makes a value of it."""

    def __init__(self, rng, kind):
        self.rng, self.kind, self.numbers = rng, kind, itertools.count()

    def any(self, depth, in_union=False):
        rng = self.rng
        shape = rng.choice(["list", "dict", "class", "union", "union", "", ""]) if depth else ""
        if shape == "class":
            return self.record(depth - 1)
        if shape == "union" and not in_union:
            members = dict(self.any(depth - 1, True) for _ in range(rng.randint(2, 3)))
            return reduce(or_, members), lambda: rng.choice(list(members.values()))()
        if shape == "list":
            item, make = self.any(depth - 1)
            return list[item], lambda: [make() for _ in range(rng.randrange(3))]
        if shape == "dict":
            item, make = self.any(depth - 1)
            return dict[str, item], lambda: {key: make() for key in "ab"[: rng.randrange(3)]}
        scalar = rng.choice(list(SCALARS))
        return scalar, lambda: rng.choice(SCALARS[scalar])

    def record(self, depth):
        made = {name: self.any(depth) for name in "abc"[: self.rng.randint(1, 3)]}
        fields = [(name, type, self.default(make)) for name, (type, make) in made.items()]
        cls = MAKERS[self.kind](f"C{next(self.numbers)}", fields)
        return cls, lambda: cls(**{name: make() for name, (_, make) in made.items()})

    def default(self, make):
        is_plain = type(value := make()) in SCALARS and not isinstance(value, dt.timedelta)
        return [value] if is_plain and self.rng.random() < 0.5 else []


@pytest.mark.parametrize("kind", MAKERS)
def test_generated_classes(kind):
    came_back = 0
    for seed in range(300):
        cls, make = Classes(random.Random(seed), kind).record(2)
        try:
            schema = schema_of(cls)
        except errors.ClassMismatchError as error:
            assert "a union can have only one" in str(error), seed
            continue
        assert lint(schema) == [], seed
        for instance in (make() for _ in range(4)):
            try:
                data = encode(schema, instance)
            except errors.EncodeError:
                assert "microseconds=1500" in repr(instance), seed
                continue
            assert kit.decode(schema, data, type=cls) == instance, seed
            came_back += 1
    assert came_back > 800


def test_a_default_s_branch_comes_first_even_if_it_uses_a_later_name():
    @dataclasses.dataclass
    class Style:
        tint: list[Colour] | Colour | None = Colour.RED
        text: Colour | str = "RED"
        gaps: tuple[int | None, ...] = (1,)

    schema = schema_of(Style)
    assert lint(schema) == []
    assert [field.get("default") for field in schema["fields"]] == ["RED", "RED", None]
    assert trip(schema, {"gaps": [1]}, type=Style) == Style()


def test_text_and_dicts_stay_so_outside_an_instance():
    point = dataclasses.make_dataclass("Point", [("x", int)])

    class Holder(TypedDict):
        a: Colour | str
        b: point | dict[str, int]

    value = {"a": "RED", "b": {"x": 1}}
    assert trip(schema_of(Holder), value, type=Holder) == value


def test_a_schema_that_others_would_refuse_is_not_derived():
    with pytest.raises(errors.ClassMismatchError, match="no valid name"):
        schema_of(pydantic.create_model("M", a=(int, pydantic.Field(alias="a-b"))))


@dataclasses.dataclass
class Order:
    id: int
    note: str | None = None
    _cache: int = 0


ID = record("Order", id="long")
WRITERS = [
    lambda **options: avrocore.writer(io.BytesIO(), ID, [Order(1)], validator=True, **options),
    lambda **options: avrocore.schemaless_writer(io.BytesIO(), ID, Order(1), **options),
    lambda **options: avrocore.json_writer(io.StringIO(), ID, [Order(1)], **options),
    lambda **options: avrocore.validate(Order(1), ID, **options),
    lambda **options: SingleObjectEncoder(ID, **options).encode(Order(1)),
    lambda **options: encode([record("A", x="long"), ID | {"name": "B"}], Order(1), **options),
    lambda **options: encode(kit.array(["null", ID]), [Order(1)], **options),
]


@pytest.mark.parametrize("write", WRITERS)
def test_every_writer_refuses_a_field_that_the_schema_lacks(write):
    with pytest.raises(avrocore.AvroError) as caught:
        write()
    assert isinstance(
        caught.value, errors.ValidationError
    ) or "Order.note; pass ignore_extra" in str(caught.value)
    write(ignore_extra=True)


def test_private_attributes_and_a_dict_s_keys_do_not_count():
    schema = record("Order", id="long", note=["null", "string"])
    assert encode(schema, Order(1)) == encode(schema, {"id": 1, "more": 2})


def test_the_extras_of_a_model_count():
    model = pydantic.create_model("Order", __config__={"extra": "allow"}, id=(int, ...))
    assert encode(ID, model(id=1)) == b"\2"
    with pytest.raises(errors.EncodeError, match="Order.more"):
        encode(ID, model(id=1, more=2))


class Line(BaseModel):
    unit_price: int = pydantic.Field(alias="unitPrice")


class Card(BaseModel):
    number: str
    pins: list[Annotated[int, pydantic.PlainSerializer(lambda _: 0)]]
    at: dt.date | None
    day: dt.date
    lines: list[Line]

    @field_serializer("number")
    def mask(self, value):
        return f"*{value[-1]}"

    @field_serializer("at", when_used="unless-none")
    def as_text(self, value) -> str:
        return value.isoformat()

    @field_serializer("day", when_used="json")
    def only_for_json(self, value) -> int:
        return 0

    @field_serializer("lines", mode="wrap")
    def only_the_first(self, value, usual):
        return usual(value[:1])


@pytest.mark.parametrize("at", [None, dt.date.min])
def test_field_serializers_run_as_in_model_dump(at):
    card = Card(number="1234", pins=[7], at=at, day=dt.date.min, lines=[{"unitPrice": 1}] * 2)
    assert trip(schema := schema_of(Card), card) == card.model_dump(by_alias=True)
    assert trip(schema, card, type=Card).at == at


class Secret(BaseModel):
    the_key: str = pydantic.Field(alias="theKey")

    @model_serializer(mode="wrap")
    def hide(self, usual):
        return usual(self) | {"the_key": "*"}


class Money(BaseModel):
    cents: int

    @model_serializer
    def as_text(self):
        return f"{self.cents} ct"


def test_model_serializers_run_as_in_model_dump():
    holder = pydantic.create_model("H", secrets=(list[Secret], ...), price=(Money, ...))
    schema = record("H", secrets=kit.array(schema_of(Secret)), price="string")
    value = holder(secrets=[{"theKey": "k"}], price={"cents": 5})
    assert trip(schema, value) == {"secrets": [{"theKey": "*"}], "price": "5 ct"}
    assert trip(schema_of(Secret), value.secrets[0]) == {"theKey": "*"}
    with pytest.raises(errors.EncodeError, match="serializer of Money gives str"):
        encode(schema_of(Money), value.price)
    with pytest.raises(errors.EncodeError, match="Secret.the_key"):
        encode(record("Secret", other=kit.optional("string")), value.secrets[0])


def test_the_serializers_of_dataclasses_and_roots_run():
    hidden = Annotated[str, pydantic.PlainSerializer(lambda _: "*")]
    plain = dataclasses.make_dataclass("Plain", [("a", hidden)])
    checked = pydantic.dataclasses.dataclass(dataclasses.make_dataclass("Checked", [("a", hidden)]))
    holder = pydantic.create_model("H", plain=(plain, ...))
    root = type("Root", (pydantic.RootModel[hidden],), {})
    for value, stored in [
        (checked("x"), {"a": "*"}),
        (holder(plain=plain("x")), {"plain": {"a": "*"}}),
        (root("x"), {"root": "*"}),
    ]:
        assert trip(schema_of(type(value)), value) == stored


@pytest.mark.parametrize("parent", ["model", "dataclass"])
@pytest.mark.parametrize("shape", ["union", "set", "list"])
def test_each_validator_runs_once(parent, shape):
    calls = []

    class Net(BaseModel, frozen=True):
        cents: int

        @model_validator(mode="after")
        def after(self):
            return calls.append("after") or self

        @model_validator(mode="wrap")
        @classmethod
        def around(cls, data: Any, usual):
            return calls.append(type(data)) or usual(data)

    class Free(BaseModel):
        cents: int

    item = Annotated[Net, pydantic.AfterValidator(lambda one: calls.append("field") or one)]
    annotation = {"union": Free | item, "set": frozenset[item], "list": list[item]}[shape]
    cls = pydantic.create_model("Bill", price=(annotation, ...))
    if parent == "dataclass":
        cls = pydantic.dataclasses.dataclass(
            dataclasses.make_dataclass("Bill", [("price", annotation)])
        )
    price = ("Net", {"cents": 1}) if shape == "union" else [{"cents": 1}]
    read = trip(schema_of(cls), {"price": price}, type=cls).price
    assert calls == [dict, "after", "field"]
    assert type(read if shape == "union" else next(iter(read))) is Net


class Wrapped(BaseModel):
    @model_serializer(mode="wrap")
    def as_usual(self, usual):
        return usual(self)


def test_a_serializer_does_not_hide_the_fields_of_a_subclass():
    base = pydantic.create_model("Base", a=(int, ...))
    child = pydantic.create_model("Child", __base__=base, b=(int, 0))
    holder = pydantic.create_model("H", __base__=Wrapped, x=(list[base], ...))
    value, wider = holder(x=[child(a=1, b=2)]), record("H", x=kit.array(schema_of(child)))
    with pytest.raises(errors.EncodeError, match="no field for Child.b"):
        encode(schema_of(holder), value)
    assert encode(schema_of(holder), value, ignore_extra=True) == b"\2\2\0"
    with pytest.raises(errors.EncodeError, match="SerializeAsAny"):
        encode(wider, value)
    items = list[pydantic.SerializeAsAny[base]]
    holder = pydantic.create_model("H", __base__=Wrapped, x=(items, ...))
    assert trip(wider, holder(x=value.x)) == {"x": [{"a": 1, "b": 2}]}


def test_a_named_tuple_stays_a_record_under_a_serializer():
    class Point(NamedTuple):
        x: int

    holder = pydantic.create_model("H", __base__=Wrapped, p=(Point, ...))
    assert trip(schema_of(holder), holder(p=Point(1))) == {"p": {"x": 1}}
