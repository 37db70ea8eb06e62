"""Finds a field that values of one schema would lose if they were written under another."""

from avrocore._model.types import Collection, Record, Type, Union


def dropped_field(given: Type, kept: Type) -> str | None:
    """The path of a field of `given` that `kept` lacks. Fields are matched by name alone."""
    pending, seen = [(given, kept, "$")], set()
    while pending:
        given, kept, path = pending.pop()
        if given is kept or (given, kept) in seen:
            continue
        seen.add((given, kept))
        if isinstance(given, Union):
            pending += [(branch, kept, path) for branch in given.branches]
        elif isinstance(kept, Union):
            alike = [branch for branch in kept.branches if branch.kind == given.kind]
            if alike:
                pending.append((given, max(alike, key=lambda one: _likeness(given, one)), path))
        elif isinstance(given, Collection) and isinstance(kept, Collection):
            pending.append((given.element, kept.element, f"{path}[]"))
        elif isinstance(given, Record) and isinstance(kept, Record):
            types = {field.name: field.type for field in kept.fields}
            for field in given.fields:
                if field.name not in types:
                    return f"{path}.{field.name}"
                pending.append((field.type, types[field.name], f"{path}.{field.name}"))
    return None


def _likeness(given: Type, kept: Type) -> tuple[bool, int]:
    if not (isinstance(given, Record) and isinstance(kept, Record)):
        return False, 0
    shared = {field.name for field in given.fields} & {field.name for field in kept.fields}
    return given.full_name == kept.full_name, len(shared)
