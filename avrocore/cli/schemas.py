"""The commands that work on schemas alone: compat, idl and codegen."""

import json
from argparse import Namespace

from avrocore import compatibility
from avrocore._compile.schema_json import standard_text
from avrocore._schema_files import decode_text
from avrocore._storage.locations import is_url
from avrocore.cli.main import FAILED_CHECK
from avrocore.cli.process import say
from avrocore.cli.streams import STANDARD, destination, label, one_input, schema_in, source
from avrocore.idl import load, loads
from avrocore.records import generate_module
from avrocore.types import NamedSchemas


def compat(args: Namespace) -> int:
    versions = tuple(schema_in(name, any_default=True) for name in args.previous)
    result = compatibility.check(schema_in(args.new), versions, args.level)  # type: ignore[arg-type]
    for problem in result.problems:
        say(problem.describe(args.new, args.previous[problem.version]))
    if result:
        say(result)
    return 0 if result else FAILED_CHECK


def idl(args: Namespace) -> None:
    if args.source == STANDARD or is_url(args.source):
        with source(one_input(args.source), bar=False) as stream:
            text = stream.read()
        result = loads(decode_text(text, label(args.source)), args.import_path)
    else:
        result = load(args.source, args.import_path)
    with destination(args.destination, [args.source], force=args.force, binary=False) as out:
        out.write(json.dumps(result, indent=2).encode() + b"\n")


def codegen(args: Namespace) -> None:
    known: NamedSchemas = {}
    schemas = [json.loads(standard_text(schema_in(name, known))) for name in args.sources]
    if len(schemas) > 1:  # One union holds them all.
        branches = [
            one for schema in schemas for one in (schema if isinstance(schema, list) else [schema])
        ]
        schemas = [list({json.dumps(branch): branch for branch in branches}.values())]
    code = generate_module(schemas[0], args.style)
    with destination(args.output, args.sources, force=True, binary=False) as out:
        out.write(code.encode())
