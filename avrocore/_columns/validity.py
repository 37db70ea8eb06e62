"""Refuses Arrow data that breaks the format's rules, before anything relies on them."""

import pyarrow as pa

from avrocore.errors import EncodeError


def check_valid(data: pa.Array | pa.RecordBatch, *, full: bool = True) -> None:
    """Without `full`, it compares only lengths and outer offsets with the buffers, at no cost."""
    try:
        data.validate(full=full)
    except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
        raise EncodeError(f"the Arrow data is not valid: {error}") from None
