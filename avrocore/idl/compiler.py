"""Compiles an IDL file with its imports, and checks the result."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from avrocore._compile.defaults import Defaults
from avrocore._model.fit import Unfit
from avrocore._model.names import full_name_of
from avrocore._model.parser import Parser
from avrocore._model.render import Renderer, outline
from avrocore._model.types import NO_DEFAULT, Json, Record
from avrocore._schema_files import read_json, read_text
from avrocore.errors import AvroError, SchemaSyntaxError
from avrocore.idl.catalog import Catalog, Linker, Reference
from avrocore.idl.declarations import Declarations, Use
from avrocore.idl.literals import identifier, text_of
from avrocore.idl.source import Node, Source
from avrocore.limits import DEFAULT_LIMITS


class Compiled(NamedTuple):
    """`protocol` holds a protocol's own attributes, and `main` the type of a `schema` statement."""

    catalog: Catalog
    protocol: Json | None
    main: Json | None
    declared: list[str]

    def json(self) -> Json:
        if self.protocol is not None:
            linker, scope = Linker(self.catalog), self.protocol.get("namespace", "")
            types = linker.all_types(scope)
            messages = {
                name: linker.message(one, scope) for name, one in self.catalog.messages.items()
            }
            return {**self.protocol, "types": types, "messages": messages}
        schema = self.schema()
        return (
            [schema]
            if self.main is None and isinstance(schema, dict) and "fields" not in schema
            else schema
        )

    def schema(self) -> Json:
        """The main schema, or the one type that uses all the others, or else the union of all."""
        if self.main is not None:
            return Linker(self.catalog).type(self.main, "")
        names = self.declared or list(self.catalog.definitions)
        for name in names:
            linker = Linker(self.catalog)
            schema = linker.type(Reference(name), "")
            if linker.defined.issuperset(names):
                return schema
        return Linker(self.catalog).all_types("")


class Compiler:
    def __init__(self, import_paths: Iterable[str | os.PathLike[str]]) -> None:
        single = isinstance(import_paths, str | os.PathLike)
        self._import_paths = [Path(one) for one in ([import_paths] if single else import_paths)]  # type: ignore[arg-type]
        self._catalog = Catalog()
        self._uses: list[Use] = []
        self._places: dict[str, tuple[Source, Node]] = {}
        self._imported: set[Path] = set()

    def file(self, name: str | os.PathLike[str]) -> Compiled:
        path = Path(name)
        self._imported.add(path.resolve())
        return self.text(read_text(path), str(path), path.parent)

    def text(self, text: str, name: str = "<text>", folder: Path = Path()) -> Compiled:
        source = Source(text, name)
        try:
            compiled = self._read(source, folder)
            if not (compiled.protocol or compiled.main or self._catalog.definitions):
                raise source.error(source.tree, "the file declares nothing")
            self._resolve_names()
            self._check(compiled, source)
        except RecursionError:
            raise source.error(source.tree, "the types are nested too deeply") from None
        return compiled

    def _read(self, source: Source, folder: Path) -> Compiled:
        first, second, *body = source.tree.children
        protocol = main = None
        if source.tree.data == "protocol":
            outside = Declarations(source, "", self._uses)
            annotations = outside.annotations(first)
            namespace, _, name = outside.named(second, annotations).rpartition(".")
            scope = {"namespace": namespace} if namespace else {}
            protocol = {"protocol": name, **scope, **outside.doc(source.tree), **annotations}
        else:
            namespace = identifier(first.children[0]) if first else ""
        declarations, declared = Declarations(source, namespace, self._uses), []
        if protocol is None and second:
            main = declarations.type(second.children[0], namespace)
        for node in body:
            if node.data == "import_":
                self._import(node, source, folder)
            elif node.data == "message":
                name, message = declarations.message(node)
                if self._catalog.messages.setdefault(name, message) is not message:
                    raise source.error(node, f"the message {name} is declared twice")
            else:
                definition = declarations.definition(node)
                declared.append(full_name := definition["name"])
                if self._catalog.definitions.setdefault(full_name, definition) is not definition:
                    raise source.error(node, f"the type {full_name} is declared twice")
                self._places[full_name] = source, node
        return Compiled(self._catalog, protocol, main, declared)

    def _import(self, node: Node, source: Source, folder: Path) -> None:
        kind, location = node.children[0], text_of(node.children[1], source)
        if kind not in ("idl", "schema", "protocol"):
            raise source.error(
                kind, f"an import is of an idl, a schema or a protocol, not a {kind}"
            )
        candidates = (one / location for one in (folder, *self._import_paths))
        path = next(filter(os.path.isfile, candidates), None)
        if path is None:
            raise source.error(
                node, f"cannot find {location!r} beside this file or on the import path"
            )
        if path.resolve() in self._imported:
            return
        self._imported.add(path.resolve())
        if kind == "idl":
            self._read(Source(read_text(path), str(path)), path.parent)
            return
        try:
            self._import_json(read_json(path), kind == "protocol")
        except SchemaSyntaxError:
            raise
        except AvroError as error:
            raise source.error(node, f"in {location}: {error}") from None
        except (KeyError, TypeError, AttributeError):
            raise source.error(node, f"{location} is no {kind}") from None

    def _import_json(self, document: Json, is_protocol: bool) -> None:
        known = self._catalog.definitions
        parser = Parser(DEFAULT_LIMITS, self._stub)
        scope = ""
        if is_protocol:
            scope = full_name_of({**document, "name": document["protocol"]}, "").rpartition(".")[0]

        def flat(schema: Json) -> Json:
            return Renderer(lambda _: True).render(parser.parse(schema, scope))

        for schema in document.get("types", ()) if is_protocol else [document]:
            flat(schema)
        for name, message in document.get("messages", {}).items() if is_protocol else ():
            request = [{**field, "type": flat(field["type"])} for field in message["request"]]
            types = {key: flat(message[key]) for key in ("response", "errors") if key in message}
            self._catalog.messages[name] = {**message, "request": request, **types}
        for name, named in parser.names.items():
            if not named.external and known.setdefault(name, outline(named)) != outline(named):
                raise AvroError(f"the type {name} is declared twice")

    def _resolve_names(self) -> None:
        for reference, fallbacks, source, token in self._uses:
            known = (
                one for one in (reference.full_name, *fallbacks) if one in self._catalog.definitions
            )
            if (full_name := next(known, None)) is None:
                raise source.error(token, f"unknown type {reference.full_name}")
            reference.full_name = full_name

    def _check(self, compiled: Compiled, source: Source) -> None:
        """Each declaration by itself, so that a fault has a place; then the defaults in full."""
        known, flat = self._catalog.definitions, Linker(self._catalog)
        for name, place in self._places.items():
            flat.defined = set(known) - {name}
            parser = Parser(DEFAULT_LIMITS, self._stub)
            try:
                parser.parse(flat.type(Reference(name), ""))
            except AvroError as error:
                raise _located(
                    *place, error.reason, error.steps[-1][1:] if error.steps else None
                ) from None
        parser = Parser(DEFAULT_LIMITS)
        try:
            parser.parse(Linker(self._catalog).all_types(""))
            if compiled.main is not None:
                Parser(DEFAULT_LIMITS).parse(compiled.schema())
        except AvroError as error:
            raise source.error(source.tree.children[1] or source.tree, error.reason) from None
        defaults = Defaults(DEFAULT_LIMITS)
        for name, place in self._places.items():
            record = parser.names[name]
            for field in record.fields if isinstance(record, Record) else ():
                if field.default is not NO_DEFAULT and isinstance(
                    fault := defaults.of(field), Unfit
                ):
                    raise _located(*place, str(fault.reason), field.name)

    def _stub(self, name: str) -> Json:
        """Something of that name, if it is defined, for checking a type that refers to it."""
        definition = self._catalog.definitions.get(name)
        return definition and {"type": "record", "name": definition["name"], "fields": []}


def _located(source: Source, declaration: Node, cause: str, field: str | None) -> SchemaSyntaxError:
    variables = declaration.find_data("variable")
    named = (one for one in variables if identifier(one.children[1]) == field)
    return source.error(next(named, declaration), cause)
