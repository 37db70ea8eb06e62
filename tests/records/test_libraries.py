"""What is particular to one kind of class."""

import collections
import dataclasses
import datetime as dt
import enum
import json
import subprocess
import sys
import uuid
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, Self, TypeVar

import attrs
import msgspec
import pydantic
import pytest
from dataclasses_avroschema import AvroModel, types
from dataclasses_avroschema.pydantic import AvroBaseModel
from pydantic import BaseModel, Field
from support import kit
from support.kit import array, encode, field, record, trip
from typing_extensions import TypeAliasType, TypedDict

import avrocore
from avrocore.errors import ClassMismatchError, EncodeError
from avrocore.records import schema_of

T = TypeVar("T")


class Payment(BaseModel):
    """One payment."""

    total: Decimal = Field(max_digits=9, decimal_places=2, description="With tax.")
    tip: Decimal | None = Field(None, max_digits=4, decimal_places=1)
    parts: list[pydantic.condecimal(max_digits=5, decimal_places=0)] = []
    local: pydantic.NaiveDatetime
    at: pydantic.AwareDatetime
    link: pydantic.HttpUrl
    token: str = Field("", exclude=True)


def test_what_a_pydantic_model_says_of_its_schema():
    assert schema_of(Payment) == record(
        "Payment",
        total=field(kit.decimal(9, 2), doc="With tax."),
        tip=kit.optional(kit.decimal(4, 1)),
        parts=field(array(kit.decimal(5, 0)), default=[]),
        local=kit.LOCAL_MICROS,
        at=kit.MICROS,
        link="string",
    ) | {"doc": "One payment."}
    local = dt.datetime(2020, 1, 2)
    payment = Payment(total="1.50", local=local, at=kit.MOMENT, link="https://example.com/a")
    assert trip(schema_of(Payment), payment, type=Payment) == payment
    secret = payment.model_copy(update={"token": "secret"})
    only_token = record("Payment", token=kit.optional("string"))
    assert kit.encode(only_token, secret, ignore_extra=True) == b"\0"


def test_a_validation_error_comes_through_with_its_place():
    class Line(BaseModel):
        count: pydantic.PositiveInt

    class Order(BaseModel):
        lines: list[Line]

    with pytest.raises(pydantic.ValidationError, match="greater than 0") as caught:
        trip(schema_of(Order), {"lines": [{"count": 1}, {"count": 0}]}, type=Order)
    assert caught.value.__notes__ == ["at $.lines[1].count"]


class Colour(enum.Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("annotation", "schema", "stored", "expected"),
    [
        (uuid.UUID, "string", str(uuid.UUID(int=1)), uuid.UUID(int=1)),
        (dt.date, "string", "2020-01-02", dt.date(2020, 1, 2)),
        (float, "long", 3, 3.0),
        (Colour, "string", "red", Colour.RED),
        (Literal["a"] | None, ["null", "string"], "a", "a"),
        (Annotated[int, pydantic.BeforeValidator(len)], "string", "four", 4),
        (list[Annotated[int, pydantic.BeforeValidator(len)]], array("bytes"), [b"ab"], [2]),
        (pydantic.Json[list[int]], "string", "[1]", [1]),
        (Annotated[int, pydantic.AfterValidator(lambda n: 2 * n)], "int", 3, 6),
    ],
)
def test_pydantic_makes_its_own_values_of_the_data(annotation, schema, stored, expected):
    cls = pydantic.create_model("R", x=(annotation, ...))
    assert kit.exactly(trip(record("R", x=schema), {"x": stored}, type=cls).x) == kit.exactly(
        expected
    )


def test_the_aliases_of_pydantic():
    class User(BaseModel):
        user_id: int = Field(0, alias="userId")
        mail: str = Field("", validation_alias=pydantic.AliasChoices("email", "address"))

    assert [one["name"] for one in schema_of(User)["fields"]] == ["userId", "mail"]
    old = record("User", user_id="long", address="string")
    user = trip(old, row := {"user_id": 1, "address": "a"}, type=User)
    assert (user.user_id, user.mail) == (1, "a") and trip(old, user) == row


def test_a_model_that_looks_at_other_fields_gets_them():
    class Open(BaseModel, extra="allow"):
        id: int

        @pydantic.computed_field
        def double(self) -> int:
            return 2 * self.id

    class Legacy(BaseModel):
        title: str

        @pydantic.model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"title": data["name"]}

    class Closed(BaseModel, extra="forbid"):
        id: int

    row = kit.ROWS[1]
    assert trip(kit.ROW, trip(kit.ROW, row, type=Open)) == row
    assert trip(record("R", id="int", double="int"), Open(id=2)) == {"id": 2, "double": 4}
    assert trip(kit.ROW, row, type=Legacy).title == "row 1"
    assert trip(kit.ROW, row, type=Closed) == Closed(id=1)


def test_a_model_is_no_array():
    with pytest.raises(EncodeError, match="must be array"):
        encode(array(array("string")), pydantic.create_model("M", a=(str, "b"))())


def test_attrs_converters_validators_and_private_names():
    @attrs.define
    class R:
        _id: int = attrs.field(converter=int, validator=attrs.validators.gt(0))
        label: str = attrs.Factory(lambda self: f"#{self._id}", takes_self=True)

    assert trip(record("R", id="string"), {"id": "7"}, type=R) == R(7, "#7")
    assert trip(schema_of(R), R(7)) == {"id": 7, "label": "#7"}
    with pytest.raises(ValueError, match="must be > 0"):
        trip(record("R", id="int"), {"id": 0}, type=R)


def test_msgspec_names_marks_and_keywords():
    class R(msgspec.Struct, rename="camel", kw_only=True, gc=False):
        made_at: Annotated[dt.datetime, msgspec.Meta(tz=False, description="When.")]
        size: Annotated[int, msgspec.Meta(gt=0)] = 1

    schema = record("R", madeAt=field(kit.LOCAL_MICROS, doc="When."), size=field("long", default=1))
    assert schema_of(R) == schema
    value = R(made_at=dt.datetime(2020, 1, 2), size=0)  # Its constructor checks no constraint.
    assert trip(schema, value, type=R) == value


class Bulb(TypedDict):
    watts: int
    colour: "NotRequired[str]"


def test_a_key_that_a_typed_dict_may_lack():
    assert schema_of(Bulb) == record("Bulb", watts="long", colour=kit.optional("string"))
    for bulb in ({"watts": 9}, {"watts": 9, "colour": "red"}):
        assert trip(schema_of(Bulb), bulb, type=Bulb) == bulb
    assert trip(record("Bulb", watts="int"), {"watts": 9}, type=Bulb) == {"watts": 9}


def test_a_named_tuple_is_a_record_before_it_is_an_array_and_never_names_a_branch():
    pair = collections.namedtuple("Pair", "kind text")("string", "x")
    assert trip(["string", array("string")], pair) == ["string", "x"]
    fitting = record("Other", kind="string", text="string", more=field("int", default=0))
    assert trip([array("string"), fitting], pair) == {"kind": "string", "text": "x", "more": 0}


def test_a_subclass_of_a_named_tuple_is_called():
    class Point(NamedTuple):
        x: int

    class Mirrored(Point):
        def __new__(cls, x):
            return super().__new__(cls, -x)

    assert trip(schema_of(Point), Point(1), type=Mirrored) == (-1,)


@pytest.mark.parametrize("define", [dataclasses.dataclass, attrs.define])
def test_a_hook_that_the_constructor_would_not_call_does_not_run(define):
    @define
    class Base:
        n: int

    class Sub(Base):
        __post_init__ = __attrs_post_init__ = lambda _: 1 / 0

    assert trip(schema_of(Base), Sub(1), type=Sub) == Sub(1)


def test_init_variables_and_fields_that_the_constructor_does_not_take():
    @dataclasses.dataclass
    class R:
        factor: dataclasses.InitVar[int] = 1
        total: int = dataclasses.field(init=False, default=0)
        serial: int = dataclasses.field(init=False, default_factory=int)

        def __post_init__(self, factor):
            self.total = 10 * factor

    schema = record("R", factor="int", total="int", serial="int")
    read = trip(schema, {"factor": 2, "total": 5, "serial": 7}, type=R)
    assert (read.total, read.serial) == (20, 7)
    assert [one["name"] for one in schema_of(R)["fields"]] == ["total", "serial"]


def test_an_attribute_is_written_as_getattr_gives_it():
    @dataclasses.dataclass(slots=True)
    class Base:
        n: int

    class Doubled(Base):
        n = property(lambda self: 2 * Base.n.__get__(self), Base.n.__set__)

    class Asked(Base):
        def __getattribute__(self, name):
            return 9

    encoder = avrocore.Encoder(schema_of(Base))
    assert [encoder.encode(cls(2))[0] // 2 for cls in (Base, Doubled, Asked, Base)] == [2, 4, 9, 2]
    with pytest.raises(AttributeError, match="'n'"):
        encoder.encode(object.__new__(Base))


def test_members_of_many_enum_classes_are_written_by_one_encoder():
    encoder = avrocore.Encoder(kit.enum("E", "A", "B"))
    members = [member for _ in range(30) for member in enum.Enum("E", "B A")]
    assert list(map(encoder.encode, members * 2)) == [b"\x02", b"\x00"] * 60


def test_an_enum_with_a_member_for_unknown_symbols():
    class State(enum.Enum):
        OPEN, UNKNOWN = "OPEN", "UNKNOWN"
        _missing_ = classmethod(lambda cls, _: cls.UNKNOWN)

        def __call__(self):
            raise AssertionError

    schema = array(kit.enum("State", "OPEN", "HELD"))
    assert trip(schema, ["HELD", "OPEN"], type=list[State]) == [State.UNKNOWN, State.OPEN]


@dataclasses.dataclass
class Money(AvroModel):
    cents: types.Int32
    key: types.confixed(size=2, namespace="keys") = b"ab"
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)

    class Meta:
        namespace = "shop"
        aliases = ["Cash"]  # noqa: RUF012


def test_a_class_that_states_its_schema_has_that_schema():
    stated = json.loads(Money.avro_schema())
    assert schema_of(Money)["fields"][:2] == stated["fields"][:2]
    assert schema_of(list[Money])["items"]["name"] == "shop.Money"
    money = Money(5)
    assert trip(stated, money, type=Money) == money
    old = record("shop.Cash", cents="int")
    first, second = kit.load(kit.dump(old, [{"cents": 1}] * 2), type=Money)
    assert first.id != second.id
    with pytest.raises(EncodeError, match="made for shop.Money"):
        encode(record("Debt", cents="int"), money)


def test_a_model_may_name_its_fields_in_its_schema_as_python_does():
    class User(AvroBaseModel):
        user_id: int = Field(alias="userId")

    assert trip(schema_of(User), User(userId=1), type=User) == User(userId=1)


def test_a_class_may_state_the_schema_that_is_derived_from_it():
    @dataclasses.dataclass
    class Node:
        next: Self | None

        @classmethod
        def avro_schema(cls):
            return {**schema_of(cls), "doc": "Mine."}

    assert schema_of(Node) == record("Node", next=["null", "Node"]) | {"doc": "Mine."}
    assert trip(schema_of(Node), Node(Node(None)), type=Node) == Node(Node(None))


Pair = TypeAliasType("Pair", dict[str, T] | list[T], type_params=(T,))
Tree = TypeAliasType("Tree", "list[Tree] | int")


@pytest.mark.parametrize(
    ("annotation", "schema", "value"),
    [
        (Pair[int], [kit.mapping("long"), array("long")], [1]),
        (collections.deque[int], array("long"), collections.deque([1])),
        (list[int] | set[int], array("long"), [1]),
        (Literal["a-b", "c"], "string", "a-b"),
        (tuple[float, float], array("double"), (1.0, 2.0)),
        (collections.OrderedDict[Literal["a"], int], kit.mapping("long"), {"a": 1}),
        (Literal[1, None, "a"], ["null", kit.enum("Root", "a"), "long"], 1),
    ],
)
def test_other_annotations(annotation, schema, value):
    assert schema_of(annotation) == schema
    assert kit.exactly(trip(schema, value, type=annotation)) == kit.exactly(value)


def test_an_alias_that_holds_itself():
    assert trip(array(["int", array("int")]), [1, [2]], type=Tree) == [1, [2]]
    with pytest.raises(ClassMismatchError, match="holds itself"):
        schema_of(Tree)


def test_a_string_that_a_literal_lacks():
    with pytest.raises(ClassMismatchError, match="lacks the symbol b"):
        trip("string", "b", type=Literal["a"])


def test_of_two_containers_that_of_the_right_class_is_built():
    cat, dog = (dataclasses.make_dataclass(name, [("n", int)]) for name in ("Cat", "Dog"))
    schema, wanted = array(["null", record("Dog", n="int")]), list[cat | None] | list[dog | None]
    assert trip(schema, [dog(1)], type=wanted) == [dog(1)]


def test_a_generic_model_in_a_generic_dataclass():
    class Inner(BaseModel, Generic[T]):
        x: T

    @dataclasses.dataclass
    class Outer(Generic[T]):
        inner: list[Inner[T]]
        anything: Any = None

    schema = record("Outer", inner=array(record("Inner", x=kit.enum("Colour", "red"))))
    read = trip(schema, {"inner": [{"x": "red"}]}, type=Outer[Colour])
    assert read == Outer([Inner[Colour](x=Colour.RED)])


def test_no_library_is_imported_for_the_classes_of_another():
    script = """
import dataclasses, sys, avrocore, avrocore.kafka
from avrocore.records import generate_module, schema_of
R = dataclasses.make_dataclass("R", [("n", int)])
avrocore.Decoder(schema_of(R), type=R).decode(avrocore.Encoder(schema_of(R)).encode(R(1)))
generate_module(schema_of(R), "pydantic")
print(*{"attr", "msgspec", "pydantic", "pydantic_core"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_a_model_is_validated_once_with_all_that_is_in_it():
    @dataclasses.dataclass
    class Plain:
        n: Annotated[int, pydantic.AfterValidator(lambda n: n + 1)]

    class Inner(BaseModel, revalidate_instances="always"):
        n: int
        plain: Plain

        @pydantic.model_validator(mode="after")
        def scale(self):
            self.n *= 10
            return self

    class Outer(BaseModel):
        inner: list[Inner] | None

        @pydantic.field_validator("inner", mode="before")
        @classmethod
        def first_only(cls, given):
            return [dict(given[0], n=given[0]["n"] + 1)]

    row = {"inner": [{"n": 1, "plain": {"n": 1}}]}
    assert trip(schema_of(Outer), row, type=Outer) == Outer.model_validate(row)


@dataclasses.dataclass(frozen=True)
class Part:
    part_id: int = 0


@pytest.mark.parametrize(
    ("annotation", "config", "value"),
    [
        (Part, {"strict": True}, Part(1)),
        (Part, {"alias_generator": str.upper}, Part(1)),
        (pydantic.SkipValidation[Part], {}, Part(1)),
        (pydantic.InstanceOf[Part], {}, Part(1)),
        (set[Part], {}, {Part(1)}),
        (pydantic.Base64Bytes, {}, b"YWJjZA=="),
        (pydantic.Json[list[int]], {}, "[1]"),
        (list[enum.Enum("C", {"A": "a-1", "B": "A"})], {"use_enum_values": True}, ["A", "a-1"]),
    ],
)
def test_models_with_settings_come_back_as_they_were(annotation, config, value):
    cls = pydantic.create_model("R", X=(annotation, ...), __config__=config)
    assert trip(schema_of(cls), cls(X=value), type=cls) == cls(X=value)


def test_pydantic_finds_a_value_by_its_path_and_a_class_by_its_discriminator():
    cat, dog = (pydantic.create_model(name, kind=(Literal[name], ...)) for name in ("Cat", "Dog"))

    class Owner(BaseModel, populate_by_name=True):
        age: int = Field(0, validation_alias=pydantic.AliasPath("pet", "age"))
        friend: cat | dog = Field(discriminator="kind")

    schema = record("Owner", pet=record("Pet", kind="string", age="int"), friend="Pet")
    pet = {"kind": "Dog", "age": 5}
    assert trip(schema, {"pet": pet, "friend": pet}, type=Owner) == Owner(pet=pet, friend=pet)


def test_the_tag_of_a_struct_is_written():
    class Paid(msgspec.Struct, tag="paid", tag_field="kind"):
        id: int

    schema = record("Event", kind=field("string", default="other"), id="int")
    assert trip(schema, Paid(1)) == {"kind": "paid", "id": 1}


@pytest.mark.parametrize(
    ("define", "field"), [(dataclasses.dataclass, dataclasses.field), (attrs.define, attrs.field)]
)
def test_a_hook_does_not_add_to_what_it_stored(define, field):
    @define
    class R:
        a: int
        b: int = field(init=False, default=0)

        def __post_init__(self):
            self.b += self.a

        __attrs_post_init__ = __post_init__

    assert trip(schema_of(R), R(1), type=R).b == 1


def test_the_nearest_base_decides_the_kind():
    @attrs.define(slots=False)
    class Sub(Part):
        n: int

    assert schema_of(Sub) == record("Sub", n="long")


def test_an_enum_is_its_value_in_a_string_and_in_the_keys_of_a_map():
    size = enum.StrEnum("Size", "s m")
    assert trip("string", Colour.RED, type=Colour) is Colour.RED
    assert next(iter(trip(kit.mapping("int"), {size.m: 1}, type=dict[size, int]))) is size.m


def test_a_class_that_states_its_schema_reads_what_its_annotations_hold():
    @dataclasses.dataclass
    class Lease(AvroModel):
        span: dt.timedelta

    lease = Lease(dt.timedelta(1, 2))
    assert trip(schema_of(Lease), lease, type=Lease) == lease
    assert trip(record("Lease", span=kit.DURATION), lease, type=Lease) == lease
    assert trip(record("Money", cents="long"), {"cents": 2**40}, type=Money).cents == 2**40
