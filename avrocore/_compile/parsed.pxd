cdef class Cell:
    cdef object compiled
    cdef dict externals
    cdef bytes externals_seen


cdef class ParsedDict(dict):
    cdef Cell cell
    cdef bint is_root


cdef class ParsedList(list):
    cdef Cell cell
    cdef bint is_root


cdef inline Cell cell_of(schema):
    """The cell of a whole parsed schema, or None for anything else, its parts included."""
    if type(schema) is ParsedDict:
        return (<ParsedDict>schema).cell if (<ParsedDict>schema).is_root else None
    if type(schema) is ParsedList:
        return (<ParsedList>schema).cell if (<ParsedList>schema).is_root else None
    return None
