"""Finds the compiled form of a schema, and its programs, without compiling anything twice."""

cimport cython

from avrocore._compile.snapshot cimport is_untouched, plain_copy, snapshot, trail_of

import json
from functools import partial

from avrocore._compile.options import ReadOptions, WriteOptions
from avrocore._compile.readers import Readers
from avrocore._compile.snapshot import check_nesting
from avrocore._compile.writers import writing_program
from avrocore._model.parser import Parser, check_depth
from avrocore.errors import SchemaParseException
from avrocore.limits import DEFAULT_LIMITS

cdef enum:
    MOST_SCHEMAS = 512
    MOST_DERIVED = 64
    MOST_TRAILS = 128
    FIRST_TRAIL = 4
    USES_PER_TRAIL = 128  # A trail is slow to make, and a dict may be made anew for each call.
    LARGEST_CACHED = 1 << 20

cdef dict by_snapshot = {}, by_header = {}
# The plain dicts in repeated use, by address. A trail keeps its dict, and so the address, alive.
cdef dict by_address = {}


cpdef object keep(dict cache, key, value, Py_ssize_t most):
    """Store the value in a bounded cache, whose oldest entry makes room, and return it."""
    if len(cache) >= most:
        for oldest in list(cache)[: max(1, most // 8)]:  # The copy is safe from other threads.
            cache.pop(oldest, None)
    cache[key] = value
    return value


def _reading_program(writer, reader, options):
    if options.type is None:
        return Readers(options).program(writer, reader)
    from avrocore._compile.typed import typed_program  # It imports dataclasses, which is slow.

    return typed_program(writer, reader, options)


@cython.final
cdef class CompiledSchema:
    """A schema's model, with all that has been derived from it.

    `source` is a private copy of the JSON form, and `parser` holds what parsing it found.
    """

    def __cinit__(self, source, parser):
        self.source = source
        self.parser = parser
        self.root = parser.parse(source)
        self.derived = {}

    def derive(self, function, *args):
        """`function(self, *args)`, computed once."""
        found = self.derived.get((function, args))
        if found is None:
            found = keep(self.derived, (function, args), function(self, *args), MOST_DERIVED)
        return found

    cpdef Binding reading(self, CompiledSchema reader=None, options=None):
        """The program that reads this schema's data. `options` are those of `ReadOptions`."""
        cdef bint plainly = reader is None and options is None
        if plainly and self.reading_plainly is not None:
            return self.reading_plainly
        key = (reader, options)
        binding = self.derived.get(key)
        if binding is None:
            full = ReadOptions(*options or ())
            check_depth(max(self.parser.depth, (reader or self).parser.depth), full.limits)
            build = partial(_reading_program, self.root, reader and reader.root, full)
            binding = keep(self.derived, key, Binding(build), MOST_DERIVED)
        if plainly:
            self.reading_plainly = binding
        return binding

    cpdef Binding writing(self, options=None):
        """The program that writes this schema's data. `options` are those of `WriteOptions`."""
        if options is None and self.writing_plainly is not None:
            return self.writing_plainly
        key = (options,)
        binding = self.derived.get(key)
        if binding is None:
            full = WriteOptions(*options or ())
            check_depth(self.parser.depth, full.limits)
            build = partial(writing_program, self.root, full)
            binding = keep(self.derived, key, Binding(build), MOST_DERIVED)
        if options is None:
            self.writing_plainly = binding
        return binding


cpdef CompiledSchema compile_schema(
    schema, limits=None, dict externals=None, bint any_default=False
):
    """The compiled form of a schema as it is now. `externals` defines the names that it lacks."""
    if type(schema) is CompiledSchema:
        return <CompiledSchema>schema
    cdef Cell cell = cell_of(schema)
    if cell is not None and externals is None:
        externals = cell.externals
        if cell.compiled is not None and (
            externals is None or (cell.externals_seen or b"") == snapshot(externals)
        ):
            return <CompiledSchema>cell.compiled
    cdef bint plain = type(schema) is dict and not (externals or any_default)
    address = <size_t><void*>schema if plain else None
    seen = by_address.get(address)
    if seen is not None and is_untouched((<tuple>seen)[0]):
        return <CompiledSchema>(<tuple>seen)[1]
    key = snapshot((schema, externals, any_default) if externals or any_default else schema)
    if key is not None and (externals or any_default):
        key += b"+"  # Or a union of three could look the same.
    found = by_snapshot.get(key)
    if found is None:
        limits = limits or DEFAULT_LIMITS
        lookup = plain_copy(externals, limits).get if externals else None
        parser = Parser(limits, lookup, any_default=any_default)
        found = CompiledSchema(plain_copy(schema, limits), parser)
        if key is not None and len(key) <= LARGEST_CACHED:
            keep(by_snapshot, key, found, MOST_SCHEMAS)
    elif plain:
        (<CompiledSchema>found).uses += 1
        if (<CompiledSchema>found).uses % USES_PER_TRAIL == FIRST_TRAIL:
            trail = trail_of(schema)
            if snapshot(schema) == key and is_untouched(trail):  # Another thread may edit it.
                keep(by_address, address, (trail, found), MOST_TRAILS)
    return <CompiledSchema>found


def json_of(bytes text not None, limits):
    check_nesting(text, limits)
    try:
        return json.loads(text.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError) as error:
        raise SchemaParseException(f"the schema is not JSON: {error}") from None


def compile_foreign(bytes text not None, limits, references=()):
    """The compiled form of another writer's schema, from its JSON text and those it refers to."""
    found = None if references else by_header.get(text)
    if found is None:
        parser = Parser(limits, foreign=True)
        for reference in references:
            parser.parse(json_of(reference, limits))
            parser.verbatim = False
        found = CompiledSchema(json_of(text, limits), parser)
        if len(text) <= LARGEST_CACHED and not references:
            keep(by_header, text, found, MOST_SCHEMAS)
    return found
