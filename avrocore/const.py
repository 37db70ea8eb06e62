"""Constants under the names that fastavro gives them."""

MLS_PER_SECOND = 1000
MLS_PER_MINUTE = 60 * MLS_PER_SECOND
MLS_PER_HOUR = 60 * MLS_PER_MINUTE
MCS_PER_SECOND = 1000 * MLS_PER_SECOND
MCS_PER_MINUTE = 1000 * MLS_PER_MINUTE
MCS_PER_HOUR = 1000 * MLS_PER_HOUR

DAYS_PER_MONTH = 30
DAYS_SHIFT = 719_163  # The ordinal of 1970-01-01.

INT_MIN_VALUE, INT_MAX_VALUE = -(2**31), 2**31 - 1
LONG_MIN_VALUE, LONG_MAX_VALUE = -(2**63), 2**63 - 1

NAMED_TYPES = {"record", "error", "enum", "fixed"}
AVRO_TYPES = {
    *NAMED_TYPES,
    *("null", "boolean", "int", "long", "float", "double", "bytes", "string"),
    *("array", "map", "union", "request", "error_union"),
}
