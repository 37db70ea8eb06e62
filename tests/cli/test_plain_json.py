"""What `write` makes of a line whose unions do not name their branches."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from support import kit
from support.kit import DATE, MICROS, array, decimal, enum, exactly, load, mapping, record

OPENED, CLOSED = record("Opened", door="int"), record("Closed", door="int")
INSTANT = json.dumps(kit.MOMENT.isoformat())


def written(run, schema, line, flags=""):
    Path("one.avsc").write_text(json.dumps(record("R", x=schema)))
    return run(f"write {flags} --schema one.avsc - -", b'{"x": %s}' % line.encode())


@pytest.mark.parametrize(
    ("schema", "line", "flags"),
    [
        ([OPENED, CLOSED], '{"door": 1}', ""),
        ([array(OPENED), array(CLOSED)], '[{"door": 1}]', ""),
        ([MICROS, "string"], INSTANT, ""),
        (["string", "bytes"], '"a"', ""),
        (["string", "double"], '"NaN"', ""),
        (["string", kit.BIG_DECIMAL], '"1.5"', ""),
        ([DATE, "long"], "5", "--raw"),
        ([kit.DURATION, mapping("int")], '{"months": 1, "days": 2, "milliseconds": 3}', ""),
        # The ambiguity does not send the value to a branch that fits it less.
        (
            [record("A", v=["string", "bytes"]), record("B", v="string", w=["null", "int"])],
            '{"v": "a"}',
            "",
        ),
    ],
)
def test_a_line_with_two_origins_is_refused(run, schema, line, flags):
    status, _, errors = written(run, schema, line, flags)
    assert status == 2 and "$.x" in errors and "--format avro-json" in errors


@pytest.mark.parametrize(
    ("schema", "line", "expected"),
    [
        (["int", "long"], "1", 1),
        (["double", "long"], "1", 1),
        (["long", "double"], "1.0", 1.0),
        (["float", "double"], "0.5", 0.5),
        (["float", "long"], "123456789.0", 123456789),
        ([decimal(9, 2), "double"], "0.1", 0.1),
        ([decimal(9, 2), "string"], '"1.5"', "1.5"),
        (decimal(30, 20), "0.12345678901234567891", Decimal("0.12345678901234567891")),
        ([enum("E", "A"), "string"], '"A"', "A"),
        ([kit.MILLIS, MICROS], INSTANT, kit.MOMENT),
        ([DATE, "string"], '"soon"', "soon"),
        ([mapping("int"), OPENED], '{"door": 1}', {"door": 1}),
        ([OPENED, CLOSED], '{"door": 1, "-type": "Closed"}', ("Closed", {"door": 1})),
    ],
)
def test_any_other_goes_where_a_row_would(run, schema, line, expected):
    [row] = load(written(run, schema, line).data, return_record_name=True)
    assert exactly(row["x"]) == exactly(expected)


def test_a_raw_count_goes_to_the_branch_that_prints_it(run):
    assert load(written(run, ["double", DATE], "0", "--raw").data) == load(
        kit.dump(record("R", x=DATE), [{"x": 0}])
    )
    assert "is no long" in written(run, "long", "1e99999999999999999999999").errors


@pytest.mark.parametrize("flags", ["", "--format avro-json"])
@pytest.mark.parametrize(
    ("schema", "line", "message"),
    [
        ("double", "1e999", "beyond the range"),
        (mapping("int"), '{"a": 1, "b": 1, "a": 2}', "'a' comes twice"),
        ("string", "1", "must be string"),
        (OPENED, '{"door": 1, "more": null}', "more; pass --ignore-extra"),
    ],
)
def test_nothing_is_changed_or_left_out(run, schema, line, message, flags):
    assert message in written(run, schema, line, flags).errors
