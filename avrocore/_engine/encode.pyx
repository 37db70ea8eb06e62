"""The loop that checks Python objects against a schema and writes their bytes."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.ref cimport Py_CLEAR
from cpython.sequence cimport PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memmove, memset

from avrocore._engine.decimals cimport Decimal
from avrocore._engine.guard cimport NO_FAULT, descend, fault_error, spend_on_fields, spend_on_items
from avrocore._engine.output cimport begin, put_byte, put_long, put_raw, release, rewind, used
from avrocore._engine.program cimport Binding, Code, Node, current
from avrocore._engine.scalars cimport put_common, put_uncommon
from avrocore._engine.shims cimport (
    PyDict_GET_SIZE,
    PyDict_GetItemWithError,
    PyObject_CallOneArg,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_COMPACT_ASCII,
    likely,
    unlikely,
)
from avrocore._engine.state cimport (
    CONVERTED,
    DROPPED,
    FILLED,
    LOSSES,
    REFUSED,
    WRITTEN,
    Cost,
    Notes,
    place_refusals,
    recall,
    refuse,
    remember,
)
from avrocore._engine.text cimport put_text
from avrocore._engine.uuids cimport uuid_class

import datetime

from avrocore._engine import coerce, containers, refusals
from avrocore._engine.classes import attribute_names
from avrocore.errors import EncodeError

cdef object DateTime = datetime.datetime, Date = datetime.date

cdef enum ValueClass:  # In the order of `VALUE_CLASSES` in the plan.
    IS_NONE, IS_BOOL, IS_INT, IS_FLOAT, IS_STR, IS_BYTES, IS_DICT, IS_LIST
    IS_DATETIME, IS_DATE, IS_DECIMAL, IS_UUID, IS_OTHER


@cython.final
cdef class Choice:
    cdef int index
    cdef Cost cost


cdef inline int guarded(State* state, int status) except -1:
    if unlikely(status < 0):
        raise fault_error(&state.guard, (<Program>state.program).limits)
    return 0


cdef int changed_size(const Node* node) except -1:
    raise EncodeError(f"a value of {<object>node.type} changed size while it was being encoded")


cdef inline int encode(const Node* node, value, State* state) except -1:
    cdef const Node* leaf = node
    if node.code == Code.NULLABLE:
        if value is None:
            return put_byte(&state.out, <uint8_t>(2 * node.size))
        put_byte(&state.out, <uint8_t>(2 - 2 * node.size))
        leaf = &node.children[1 - node.size]
    if likely(put_common(leaf, value, state)):
        return WRITTEN
    return encode_rest(node, leaf, value, state)


cdef int encode_rest(const Node* node, const Node* leaf, value, State* state) except -1:
    """Go on from `encode`, which for a nullable node has chosen `leaf` and written its index."""
    cdef Code code = leaf.code
    if code == Code.RECORD and type(value) is dict:
        return encode_record(leaf, value, state)
    if code == Code.ARRAY and type(value) is list:
        return encode_array(leaf, value, state)
    if code == Code.MAP and type(value) is dict:
        return encode_map(leaf, value, state)
    if code < Code.ARRAY and put_uncommon(leaf, value, state):
        return WRITTEN
    guarded(state, -(state.guard.fault != NO_FAULT))
    if node != leaf:
        if code == Code.RECORD and attribute_names(type(value)) is not None:
            return encode_container(leaf, value, state)
        state.out.pos -= 1
    if node.code == Code.UNION or node.code == Code.NULLABLE:
        return encode_union(node, value, state)
    if code == Code.CALL:
        result = recall(state, node.data, value)
        if result is None:
            result = PyObject_CallOneArg(<object>node.data, value)
            remember(state, node.data, value, result)
        return encode_node(node.children, result, state)
    if code < Code.ARRAY:
        return encode_coerced(node, value, state)
    return encode_container(node, value, state)


cdef int encode_node(const Node* node, value, State* state) except -1:
    return encode(node, value, state)


cdef int encode_coerced(const Node* node, value, State* state) except -1:
    cdef Cost before = state.cost
    if state.trials and type(value) is (str if node.code == Code.ENUM else int) and (
        node.code == Code.ENUM or node.code == Code.INT
    ):
        return REFUSED  # Common in unions, and no other spelling would fit.
    result = coerce.scalar(node.code, <object>node.type, value)
    if result is None:
        return refuse(state, node, value, "wrong_type")
    plain, grade = result
    if not (put_common(node, plain, state) or put_uncommon(node, plain, state)):
        guarded(state, -(state.guard.fault != NO_FAULT))
        return refuse(state, node, value, "wrong_value")
    if type(plain) is not type(value) and node.code >= Code.DATE and type(plain) in (int, bytes):
        state.cost = before  # The underlying value is our spelling, not the caller's.
    return graded(state, node, value, grade)


cdef int graded(State* state, const Node* node, value, int grade) except -1:
    if grade == CONVERTED and state.validating:
        return refuse(state, node, value, "wrong_type")
    if grade < LOSSES:
        state.cost.of[grade] += 1
    return WRITTEN


cdef int encode_container(const Node* node, value, State* state) except -1:
    """Write a record, array or map from something other than a plain dict or list."""
    if node.code == Code.ARRAY and type(value) is tuple:
        return encode_array(node, value, state)
    if node.code == Code.RECORD and isinstance(value, dict) and is_plain_lookup(type(value)):
        return encode_record(node, value, state)
    names = attribute_names(type(value)) if node.code == Code.RECORD else None
    if names is not None:
        fields = {name: getattr(value, attribute) for name, attribute in <tuple>names}
        tuples, state.tuples = state.tuples, False  # In a class, a tuple is an array.
        try:
            return encode_record(node, fields, state)
        finally:
            state.tuples = tuples
    cdef const void* place = node.type if node.code == Code.RECORD else <void*><size_t>node.code
    result = recall(state, place, value)
    if result is None:
        result = containers.plain(<object>node.type, value, state.validating)
        if result is None:
            return refuse(state, node, value, "wrong_type")
        remember(state, place, value, result)
    plain, grade, size = result
    graded(state, node, value, grade)
    cdef int status = encode_rest(node, node, plain, state)
    if size is not None and len(value) != size:
        changed_size(node)
    return status


cdef object DICT_GET = dict.get, DICT_GETITEM = dict.__getitem__


cdef inline bint is_plain_lookup(cls) except -1:
    return cls.get is DICT_GET and cls.__getitem__ is DICT_GETITEM


cdef inline bint same_name(PyObject* key, PyObject* name) noexcept:
    return key == name or (
        type(<object>key) is str
        and PyUnicode_IS_COMPACT_ASCII(<object>key)
        and PyUnicode_IS_COMPACT_ASCII(<object>name)
        and PyUnicode_GET_LENGTH(<object>key) == PyUnicode_GET_LENGTH(<object>name)
        and memcmp(
            PyUnicode_DATA(<object>key),
            PyUnicode_DATA(<object>name),
            PyUnicode_GET_LENGTH(<object>key),
        ) == 0
    )


cdef int encode_record(const Node* node, record, State* state) except -1:
    cdef const Node* field = node.children
    cdef const Node* end = field + node.count
    cdef Py_ssize_t size = PyDict_GET_SIZE(record), extra = size - node.count
    cdef Py_ssize_t at = 0, placed = state.refusals
    cdef PyObject* key = NULL
    cdef PyObject* found = NULL
    cdef bint in_step = True
    cdef int status, outcome = WRITTEN
    guarded(state, descend(&state.guard))
    if unlikely(node.weight != 0):
        guarded(state, spend_on_fields(&state.guard, node.size, node.weight))
    while field < end:
        # Walking the dict beside the fields is cheaper than hashing, while the keys agree.
        if not (in_step and PyDict_Next(record, &at, &key, &found) and same_name(key, field.key)):
            in_step = False
            found = PyDict_GetItemWithError(record, <object>field.key)
        if likely(found != NULL):
            value = <object>found  # Held, since a hook may take it out of the dict.
            status = encode(field, value, state)
        else:
            extra += 1
            status = encode_absent(node, field, record, state)
        if unlikely(status != WRITTEN):
            outcome = REFUSED
            if state.trials:
                break
            place_refusals(state, &placed, (<object>node.type, <object>field.key))
            if not state.validating:
                break
        field += 1
    state.guard.depth -= 1
    if unlikely(PyDict_GET_SIZE(record) != size):
        changed_size(node)
    if unlikely(extra > 0) and outcome == WRITTEN:
        return check_extra_keys(node, record, extra, state)
    return outcome


cdef int encode_absent(const Node* node, const Node* field, record, State* state) except -1:
    cdef PyObject* fill = PyTuple_GET_ITEM(<object>field.absent, 0)
    for alias in <tuple>PyTuple_GET_ITEM(<object>field.absent, 1):
        if alias in record:
            return encode_node(field, record[alias], state)
    if type(<object>fill) is not bytes:
        return refuse(state, field, None, "absent", <object>fill)
    state.cost.of[<int>FILLED] += 1
    return put_raw(&state.out, PyBytes_AS_STRING(<object>fill), PyBytes_GET_SIZE(<object>fill))


cdef int check_extra_keys(const Node* node, record, Py_ssize_t extra, State* state) except -1:
    cdef PyObject* hint = PyDict_GetItemWithError(record, "-type")
    if hint != NULL:
        extra -= 1
        if (node.is_branch or state.validating) and <object>hint != (<object>node.type).full_name:
            return refuse(state, node, record, "unknown_branch", <object>hint)
    if extra and state.strict:
        return refuse(state, node, record, "extra_keys")
    state.cost.of[<int>DROPPED] += extra
    return WRITTEN


cdef int encode_array(const Node* node, items, State* state) except -1:
    cdef Py_ssize_t i, count = PySequence_Fast_GET_SIZE(items), placed = state.refusals
    cdef int outcome = WRITTEN
    guarded(state, descend(&state.guard))
    if unlikely(node.weight != 0):
        guarded(state, spend_on_items(&state.guard, count, node.weight))
    if count:
        put_long(&state.out, count)
    for i in range(count):
        item = <object>PySequence_Fast_GET_ITEM(items, i)
        if unlikely(encode(node.children, item, state) != WRITTEN):
            outcome = REFUSED
            place_refusals(state, &placed, i)
            if state.trials or not state.validating:
                break
        if unlikely(PySequence_Fast_GET_SIZE(items) != count):
            changed_size(node)
    put_byte(&state.out, 0)
    state.guard.depth -= 1
    return outcome


cdef int encode_map(const Node* node, entries, State* state) except -1:
    cdef Py_ssize_t at = 0, count = PyDict_GET_SIZE(entries), left = count, placed = state.refusals
    cdef PyObject* found_key = NULL
    cdef PyObject* found = NULL
    cdef int status, outcome = WRITTEN
    guarded(state, descend(&state.guard))
    if count:
        put_long(&state.out, count)
    while PyDict_Next(entries, &at, &found_key, &found):
        key, value = <object>found_key, <object>found
        left -= 1
        if likely(isinstance(key, str)) and put_text(&state.out, key):
            status = encode(node.children, value, state)
        else:
            status = refuse(state, node, key, "bad_key")
        if unlikely(status != WRITTEN):
            outcome = REFUSED
            place_refusals(state, &placed, [key])
            if state.trials or not state.validating:
                break
        if unlikely(left < 0):
            break
    if unlikely(PyDict_GET_SIZE(entries) != count or (left != 0 and outcome == WRITTEN)):
        changed_size(node)
    put_byte(&state.out, 0)
    state.guard.depth -= 1
    return outcome


cdef inline ValueClass classify(value) noexcept:
    if type(value) is dict:
        return IS_DICT
    if type(value) is str:
        return IS_STR
    if type(value) is int:
        return IS_INT
    if type(value) is float:
        return IS_FLOAT
    if value is None:
        return IS_NONE
    if value is True or value is False:
        return IS_BOOL
    if type(value) is list:
        return IS_LIST
    if type(value) is bytes:
        return IS_BYTES
    if type(value) is DateTime:
        return IS_DATETIME
    if type(value) is Date:
        return IS_DATE
    if type(value) is Decimal:
        return IS_DECIMAL
    return IS_UUID if type(value) is uuid_class() else IS_OTHER


cdef inline int encode_branch(const Node* node, int index, value, State* state) except -1:
    put_long(&state.out, index)
    return encode_node(&node.children[index], value, state)


cdef int encode_union(const Node* node, value, State* state) except -1:
    """`data` holds the candidates for each class of value, and the branch indexes by name."""
    cdef ValueClass cls = classify(value)
    cdef const int32_t* table = <const int32_t*>PyBytes_AS_STRING(
        <object>PyTuple_GET_ITEM(<object>node.data, 0)
    )
    cdef PyObject* names = PyTuple_GET_ITEM(<object>node.data, 1)
    cdef PyObject* hint = NULL
    if cls == IS_OTHER:
        if state.tuples and isinstance(value, tuple):
            index = containers.named_branch(<object>names, value)
            if index is None:
                return refuse(state, node, value, "bad_tuple")
            return encode_branch(node, index, value[1], state)
        if node.code == Code.UNION:
            index = containers.branch_of_object(<object>node.type, value)
            if index is not None:
                return encode_branch(node, index, value, state)
    elif cls == IS_DICT:
        hint = PyDict_GetItemWithError(value, "-type")
        if unlikely(hint != NULL) and type(<object>hint) is str:
            index = (<dict>names).get(<object>hint)
            if index is not None and (<object>node.children[<int>index].type).kind == "record":
                return encode_branch(node, index, value, state)
    cdef const int32_t* first = table + table[<int>cls]
    cdef const int32_t* end = table + table[<int>cls + 1]
    if end - first == 1:
        return encode_branch(node, first[0], value, state)
    return encode_best_branch(node, first, end, value, state)


cdef inline bint cheaper(const Cost* one, const Cost* other) noexcept:
    cdef int loss
    for loss in range(<int>LOSSES):
        if one.of[loss] != other.of[loss]:
            return one.of[loss] < other.of[loss]
    return False


cdef Cost FREE  # All zeros.


cdef int encode_best_branch(
    const Node* node, const int32_t* first, const int32_t* end, value, State* state
) except -1:
    """Try the candidates, and keep the bytes of the first that costs least."""
    cdef Cost before = state.cost, least = FREE
    cdef Py_ssize_t start = used(&state.out), kept = start, size
    cdef int64_t elided = state.elided, empty_left = state.guard.empty_left, empty_kept = empty_left
    cdef const int32_t* candidate = first
    cdef const Node* branch
    cdef int loss, best = -1
    cdef bint complete = False
    cdef bint has_parts = type(value) is dict or classify(value) in (IS_LIST, IS_OTHER)
    cdef Choice choice = recall(state, node.children, value) if has_parts else None
    if choice is not None:
        best, least = choice.index, choice.cost
    else:
        state.trials += 1
        while candidate < end:
            branch = &node.children[candidate[0]]
            if not (
                branch.key != <PyObject*>None
                and type(value) is dict
                and PyDict_GetItemWithError(value, <object>branch.key) == NULL
            ):
                state.cost, state.elided, state.guard.empty_left = FREE, 0, empty_left
                if encode_branch(node, candidate[0], value, state) == WRITTEN and (
                    best < 0 or cheaper(&state.cost, &least)
                ):
                    best, least, complete = candidate[0], state.cost, state.elided == 0
                    empty_kept = state.guard.empty_left
                    size = used(&state.out) - kept
                    if kept != start:
                        memmove(state.out.start + start, state.out.start + kept, size)
                    kept = start + size
                rewind(&state.out, kept)
                if best >= 0 and not cheaper(&FREE, &least):
                    break
            candidate += 1
        state.trials -= 1
        state.cost, state.elided, state.guard.empty_left = before, elided, empty_left
        if state.trials and has_parts:
            choice = Choice.__new__(Choice)
            choice.index, choice.cost = best, least
            remember(state, node.children, value, choice)
    if best < 0:
        if state.trials:
            return REFUSED
        # The branch that was most likely meant explains the refusal best.
        tried = [index for index in first[:end - first]]
        closest = refusals.closest_branch(<object>node.type, value, tried)
        if closest is not None and encode_branch(node, closest, value, state) == REFUSED:
            return REFUSED
        return refuse(state, node, value, "no_branch")
    if complete or state.trials:
        for loss in range(<int>LOSSES):
            state.cost.of[loss] += least.of[loss]
        state.elided += not complete
        state.guard.empty_left = empty_kept
        return WRITTEN
    rewind(&state.out, start)
    return encode_branch(node, best, value, state)


cdef inline int run(Program program, value, State* state) except -1:
    state.trials = state.guard.depth = 0
    state.guard.fault = NO_FAULT
    state.cost = FREE
    state.elided = state.refusals = 0
    state.notes = NULL
    state.program = <PyObject*>program
    state.strict, state.tuples = program.strict, program.tuples
    state.validating = program.validating
    if unlikely(program.empty_weight != 0):
        guarded(state, spend_on_items(&state.guard, 1, program.empty_weight))
    return encode(program.root, value, state)


cdef int encode_datum(Program program, value, State* state) except -1:
    """Append the value to `state.out` within `state.guard`, or raise and leave both unchanged."""
    cdef Py_ssize_t start = used(&state.out)
    cdef int64_t empty_left = state.guard.empty_left
    cdef bint written = False
    try:
        if unlikely(run(program, value, state) != WRITTEN):
            raise (<Notes>state.notes).refusals[0].error()
        written = True
    finally:
        Py_CLEAR(state.notes)
        if unlikely(not written):
            rewind(&state.out, start)
            state.guard.empty_left = empty_left
    return 0


def refusals_of(Binding binding not None, value):
    """Every reason why a validating program does not take the value."""
    cdef Program program = current(binding)
    cdef uint8_t[512] memory
    cdef State state
    memset(&state, 0, sizeof(State))
    begin(&state.out, memory, sizeof(memory))
    state.guard = program.guard
    try:
        return [] if run(program, value, &state) == WRITTEN else (<Notes>state.notes).refusals
    finally:
        Py_CLEAR(state.notes)
        release(&state.out)
