"""Merges versions of a schema by field name, into one that each of them resolves to.

It only proposes types. Whether one holds another's values is for resolution to say.
"""

from collections.abc import Hashable, Iterator
from itertools import combinations

from avrocore._compile.cache import compile_schema
from avrocore._model.logical import DECIMAL
from avrocore._model.render import render
from avrocore._model.types import (
    ELEMENT_KEYS,
    NO_DEFAULT,
    Collection,
    Enum,
    Field,
    Json,
    Named,
    Record,
    Type,
    branches_of,
)
from avrocore._plan.changes import first_loss
from avrocore._plan.matching import TAKES_FIXED
from avrocore._plan.selection import Selection
from avrocore.errors import READER_SCHEMA, LimitError, SchemaResolutionError

Versions = dict[Type, str]  # The types at one place, each with a file that has it.
_MOST_TYPES, _DEEPEST = 100_000, 120


class Merger:
    """`vendor` is as for `first_loss`."""

    def __init__(self, vendor: bool) -> None:
        self._vendor = vendor
        self._merged: dict[Hashable, str] = {}  # The name that some named types were merged under.
        self._names: set[str] = set()

    def merge(self, versions: Versions, selection: Selection, way: tuple[str, ...] = ()) -> Json:
        if len(way) > _DEEPEST or len(self._merged) > _MOST_TYPES:
            raise LimitError("the schemas are too intricate to be merged").advising(READER_SCHEMA)
        branches = {type: branches_of(type) for type in versions}
        has_choice = any(sum(b.kind != "null" for b in own) > 1 for own in branches.values())
        groups: dict[Hashable, Versions] = {}
        for type, origin in versions.items():
            for branch in branches[type]:
                key = (branch.kind, getattr(branch, "name", None)) if has_choice else "only"
                group = groups.setdefault(None if branch.kind == "null" else key, {})
                group.setdefault(branch, origin)
        merged: list[Json] = ["null"] if groups.pop(None, None) else []
        merged += [self._branch(group, selection, way) for group in groups.values()]
        return merged[0] if len(merged) == 1 else merged

    def _branch(self, versions: Versions, selection: Selection, way: tuple[str, ...]) -> Json:
        *_, last = versions
        if (key := (frozenset(versions), repr(selection))) in self._merged:
            return self._merged[key]
        is_one_kind = all(type.kind == last.kind for type in versions)
        if is_one_kind and isinstance(last, Collection):
            elements = {t.element: o for t, o in versions.items() if isinstance(t, Collection)}
            element = self.merge(elements, selection, (*way, "[]"))
            return {**(last.attributes or {}), ELEMENT_KEYS[last.kind]: element}
        if is_one_kind and isinstance(last, Record):
            return self._named(last.attributes, key, versions) | {
                "fields": self._fields(versions, selection, way)
            }
        if is_one_kind and isinstance(last, Enum):
            symbols = (one for type in versions if isinstance(type, Enum) for one in type.symbols)
            listed = {"symbols": list(dict.fromkeys(symbols))}
            return self._named(last.attributes, key, versions) | listed
        if (scalar := self._scalar(versions)) is None:
            raise self._conflict(versions, way)
        is_fixed = isinstance(scalar, dict) and scalar["type"] == "fixed"
        return self._named(scalar, key, versions) if is_fixed else scalar

    def _named(self, attributes: Json, key: Hashable, versions: Versions) -> Json:
        """One name may be merged in several ways, so each gets a name of its own, with aliases."""
        named = [type for type in versions if isinstance(type, Named)]
        namespace = named[-1].namespace
        name = named[-1].full_name
        while name in self._names:
            name += "_"
        self._names.add(name)
        self._merged[key] = name if namespace else f".{name}"
        own: Json = {**attributes, "name": name, "namespace": namespace}
        aliases = sorted({type.name for type in named} - {name.rpartition(".")[2]})
        return own | {"aliases": [*named[-1].aliases, *aliases]} if aliases else own

    def _fields(self, versions: Versions, selection: Selection, way: tuple[str, ...]) -> Json:
        records = [type for type in versions if isinstance(type, Record)]
        renamed = _renamed_fields(records)
        by_name: dict[str, list[tuple[Field, str]]] = {}
        for record in records:
            for field in record.fields:
                name = renamed.get(field.name, field.name)
                by_name.setdefault(name, []).append((field, versions[record]))
        merged = []
        for name, fields in by_name.items():
            if selection is not None and name not in selection:
                continue
            types: Versions = {}
            for field, origin in fields:
                types.setdefault(field.type, origin)
            type = self.merge(types, selection and selection[name], (*way, f".{name}"))
            entry = fields[-1][0].attributes | {"name": name, "type": type}
            if former := sorted({field.name for field, _ in fields} - {name}):
                entry["aliases"] = former
            entry.pop("default", None)
            defaults = [field.default for field, _ in fields if field.default is not NO_DEFAULT]
            if defaults and _have_one_meaning(types):
                entry["default"] = defaults[-1]  # As if one version covered the others.
            elif len(fields) < len(records):
                others = [b for b in (type if isinstance(type, list) else [type]) if b != "null"]
                entry |= {"type": ["null", *others], "default": None}
            merged.append(entry)
        return merged

    def _scalar(self, versions: Versions) -> Json:
        """The first proposal that holds the values of all, or None."""
        for proposal in _proposals(list(versions)):
            type = compile_schema(proposal).root
            if not any(first_loss(one, type, vendor=self._vendor) for one in versions):
                return proposal
        return None

    def _conflict(self, versions: Versions, way: tuple[str, ...]) -> SchemaResolutionError:
        pairs = list(combinations(versions, 2))
        at_odds = (pair for pair in pairs if self._scalar(dict.fromkeys(pair, "")) is None)
        first, second = (
            f"{type.vendor or type} in {versions[type]}" for type in next(at_odds, pairs[0])
        )
        cause = f"${''.join(way)} is {first} but {second}, and no type holds both without loss"
        return SchemaResolutionError(cause).advising(READER_SCHEMA)


def _have_one_meaning(types: Versions) -> bool:
    """In another unit or scale, a default would be another value."""
    branches = [one for type in types for one in branches_of(type) if one.kind != "null"]
    if any(isinstance(one, Collection) for one in branches):
        return len(set(map(str, branches))) == 1
    return len({(one.vendor or one).logical for one in branches}) <= 1


def _renamed_fields(records: list[Record]) -> dict[str, str]:
    """The new name for each that is only an alias in another version."""
    names = [{field.name for field in record.fields} for record in records]
    return {
        alias: field.name
        for record in records
        for field in record.fields
        for alias in field.aliases
        if not any({alias, field.name} <= own for own in names)
    }


def _proposals(types: list[Type]) -> Iterator[Json]:
    if any(isinstance(type, Record | Enum | Collection) for type in types):
        return
    names = sorted({type.name for type in types if isinstance(type, Named)})
    for type in reversed(types):
        yield render(type) | {"aliases": names} if isinstance(type, Named) else render(type)
    yield "double"
    meanings = [(type.vendor or type).logical for type in types]
    decimals = [one for one in meanings if one and one.family is DECIMAL]
    if len(decimals) == len(types):
        scale = max(one.scale for one in decimals)
        precision = scale + max(one.precision - one.scale for one in decimals)
        wider = {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
        yield wider | {TAKES_FIXED: True} if names else wider
