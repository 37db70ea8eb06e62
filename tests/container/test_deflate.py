"""Two libraries inflate blocks. Whichever does, the result is zlib's."""

import random
import zlib

import pytest

from avrocore import CorruptFileError, LimitError, Limits
from avrocore._container.codecs import decompressor

inflate = decompressor("deflate")


def text(rng, words):
    return " ".join(str(rng.randrange(1000)) for _ in range(words)).encode()


def by_zlib(stored):
    inflater = zlib.decompressobj(-15)
    try:
        data = inflater.decompress(stored)
    except zlib.error:
        return None
    return data if inflater.eof else None


def by_us(stored):
    try:
        return inflate(stored, Limits(), 0)
    except CorruptFileError:
        return None


@pytest.mark.parametrize("words", [3, 15, 400])
@pytest.mark.parametrize("strategy", [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED])
def test_a_damaged_block_is_judged_as_zlib_judges_it(words, strategy):
    for seed in range(10):
        deflater = zlib.compressobj(wbits=-15, strategy=strategy)
        whole = deflater.compress(text(random.Random(seed), words)) + deflater.flush()
        for at in range(1, len(whole)):
            assert by_us(whole[:at]) is None
        for bit in range(8 * len(whole)):
            stored = (int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole))
            assert by_us(stored) == by_zlib(stored)


def test_blocks_of_any_size_follow_each_other():
    rng = random.Random(0)
    for size in (10, 3_000_000, 3_000_001, 0, 70_000, 500_000):
        data = (text(rng, 200) * 5000)[:size]
        for checksum in (b"", b"\1\2\3"):  # Some writers leave one behind.
            assert by_us(zlib.compress(data, wbits=-15) + checksum) == data


def test_the_cap_is_exact():
    data = text(random.Random(0), 900) * 20
    stored = zlib.compress(data, wbits=-15)
    assert inflate(stored, Limits(max_block_size=len(data), max_block_expansion=1), 0) == data
    with pytest.raises(LimitError, match="max_block_size"):
        inflate(stored, Limits(max_block_size=len(data) - 1, max_block_expansion=1), 0)
