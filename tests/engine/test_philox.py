import numpy as np
import pytest

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64, INT64, UINT64
from mxsample.engine.generator import Generator, key_after
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import philox, uniform53

# The known-answer vectors of Philox4x32-10 that D. E. Shaw Research publishes with Random123: counter, key, result.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


def one_block(key, block, substream, attempt, out):
    out[0], out[1], out[2], out[3] = philox(key, block, substream, attempt)


def one_uniform(low, high, out):
    out[0] = uniform53(low, high)


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN_ANSWERS)
def test_known_answers(counter, key, expected):
    words = np.empty(4, np.uint64)
    kernel = compile_kernel(one_block, UINT64, UINT64, INT64, INT64, BufferOf(UINT64))
    kernel(key[0] | key[1] << 32, counter[0] | counter[1] << 32, counter[2], counter[3], words)
    assert tuple(words) == expected


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1 << 11, 0), (2**32 - 1, 2**32 - 1), (0x89ABCDEF, 0x01234567)])
def test_a_uniform_is_exactly_its_53_bits(low, high):
    out = np.empty(1)
    compile_kernel(one_uniform, UINT64, UINT64, BufferOf(FLOAT64))(low, high, out)
    assert out[0] == (high << 21 | low >> 11) / 2**53


def reserved(generator, count):
    first = generator.reserve(count)
    return [key_after(first, index) for index in range(count)]


def test_tickets_taken_together_are_those_taken_one_by_one():
    single, together = Generator(), Generator()
    single.seed(3), together.seed(3)
    assert [single.take() for _ in range(6)] == [*reserved(together, 5), together.take()]


def test_neighbouring_seeds_share_no_tickets():
    tickets = set()
    for seed in [*range(-20, 20), 2**64, 2**64 + 1]:
        generator = Generator()
        generator.seed(seed)
        tickets.update(reserved(generator, 100))
    assert len(tickets) == 4200


def many_blocks(key, first, count, words):
    fill_blocks(key, first, count, np.int64(3), np.int64(5), words)


@pytest.mark.parametrize("first", [0, 7, 2**32 - 50, 2**32 - 101, 2**62 + 1])
def test_a_run_of_blocks_is_each_block_in_turn(first):
    key, words, expected = 0xFEDCBA9876543210, np.zeros(204, np.uint64), np.zeros((102, 4), np.uint64)
    compile_kernel(many_blocks, UINT64, INT64, INT64, BufferOf(UINT64))(key, first, 100, words)
    for block in range(100):
        compile_kernel(one_block, UINT64, UINT64, INT64, INT64, BufferOf(UINT64))(
            key, first + block, 3, 5, expected[block]
        )
    np.testing.assert_array_equal(words.view(np.uint32), expected.ravel())
