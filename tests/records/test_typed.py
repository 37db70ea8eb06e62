import dataclasses
import datetime as dt
import enum
import io
from dataclasses import InitVar, dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from support import kit
from support.kit import ROW, decode, dump, encode, record

import avrocore
from avrocore.errors import ClassMismatchError
from avrocore.kafka import Context, Deserializer, Serializer
from avrocore.records import As, schema_of


class Mode(enum.Enum):
    ON = "ON"
    OFF = "OFF"


@dataclass(slots=True, frozen=True)
class Cat:
    name: str


@dataclass
class Dog:
    name: str


@dataclass(slots=True)
class Home:
    mode: Mode
    pets: list[Cat | Dog]
    since: dict[str, dt.date]
    rent: Annotated[Decimal, As(kit.decimal(6, 2))]
    next: "Home | None" = None


HOME = Home(Mode.ON, [Dog("a"), Cat("b")], {"k": dt.date(2020, 1, 2)}, Decimal("1.50"))
STREET = dataclasses.replace(HOME, mode=Mode.OFF, next=HOME)


def test_the_schema_of_a_class():
    pets = [record("Cat", name="string"), record("Dog", name="string")]
    assert schema_of(Home) == record(
        "Home",
        mode=kit.enum("Mode", "ON", "OFF"),
        pets=kit.array(pets),
        since=kit.mapping(kit.DATE),
        rent=kit.decimal(6, 2),
        next=kit.optional("Home"),
    )


def test_instances_go_through_every_reader_and_writer():
    schema = schema_of(Home)
    message = avrocore.Encoder(schema).encode(STREET)
    assert message == encode(schema, STREET)
    assert avrocore.Decoder(schema, type=Home).decode(message) == STREET
    assert decode(schema, message, type=Home) == STREET
    assert list(avrocore.reader(io.BytesIO(dump(schema, [STREET])), type=Home)) == [STREET]
    avrocore.json_writer(text := io.StringIO(), schema, [STREET])
    assert '[{"Dog": {"name": "a"}}, {"Cat"' in text.getvalue()
    client, ctx = SchemaRegistryClient.new_client({"url": "mock://"}), Context("homes")
    assert Deserializer(client, type=Home)(Serializer(client, Home)(STREET, ctx), ctx) == STREET


@dataclass(slots=True)
class Shouted:
    name: str
    tags: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.name = self.name.upper()


@dataclass
class Scaled:
    id: int
    factor: InitVar[int] = 10

    def __post_init__(self, factor):
        self.id *= factor


def test_a_class_is_made_as_its_constructor_would_make_it():
    first, second = kit.load(dump(ROW, kit.ROWS[1:3]), type=Shouted)
    assert (first.name, first.tags) == ("ROW 1", []) and first.tags is not second.tags
    assert decode(ROW, encode(ROW, kit.ROWS[2]), type=Scaled).id == 20


@pytest.mark.parametrize(
    ("annotation", "schema", "message"),
    [
        (int, "string", "int cannot hold"),
        (int, ["null", "string"], "cannot hold a string"),
        (float, "long", "float cannot hold"),
        (list[int], kit.array("string"), "int cannot hold"),
        (Mode, kit.enum("Mode", "IDLE"), "lacks the symbol IDLE"),
        (Cat, record("Cat", age="int"), "Cat.name has no default"),
        (Cat | Dog, record("Fish", name="string"), "named like"),
        (Cat, [record("Eel", name="string"), record("Dog", name="string")], "named like"),
        (Mode, [kit.enum("Fan", "ON"), kit.enum("Lamp", "ON")], "named like"),
        (dataclasses.make_dataclass("S", [("n", InitVar[int])]), record("S"), "no default"),
    ],
)
def test_a_class_that_does_not_fit_is_refused_before_any_data(annotation, schema, message):
    cls = dataclasses.make_dataclass("R", [("x", annotation)])
    with pytest.raises(ClassMismatchError, match=message) as caught:
        avrocore.Decoder(record("R", x=schema), type=cls)
    assert "x" in str(caught.value)


def test_an_annotation_without_an_avro_type():
    with pytest.raises(ClassMismatchError, match="As"):
        schema_of(dataclasses.make_dataclass("R", [("x", complex)]))


@pytest.mark.parametrize("value", [("string", "b"), "b", None])
def test_a_tuple_in_a_dataclass_is_an_array(value):
    cls = dataclasses.make_dataclass("R", [("x", list[tuple[str, ...] | str | None])])
    assert decode(schema_of(cls), encode(schema_of(cls), cls([value])), type=cls) == cls([value])
