import io
from functools import partial

import numpy as np
import orjson
import pytest
import zstandard
from mcap.reader import SeekingReader
from mcap.writer import IndexType, Writer

from twinyard.runner.recording.mcap_writer import CHUNK_BYTES, ZSTD_LEVEL, Channel, McapWriter

SCHEMA = {"title": "Anything", "type": "object"}
CHANNELS = [Channel(f"/topic/{name}", SCHEMA) for name in "aé7"]


def written(spans):
    file = io.BytesIO()
    writer = McapWriter(file, "name", {"key": "value"})
    for batches in spans:
        writer.write(batches)
    writer.finish()
    return file.getvalue()


def by_the_library(spans):
    file, numbers = io.BytesIO(), {}
    indexes = IndexType.CHUNK | IndexType.MESSAGE | IndexType.METADATA
    writer = Writer(file, index_types=indexes, enable_data_crcs=True)
    writer.start(library="twinyard")
    writer.add_metadata("name", {"key": "value"})
    for batches in spans:
        for now_ns, entries in batches:
            for channel, captured_ns, data in entries:
                if not numbers:
                    schema = writer.register_schema("Anything", "jsonschema", orjson.dumps(SCHEMA))
                if channel not in numbers:
                    numbers[channel] = writer.register_channel(channel.topic, "json", schema)
                writer.add_message(numbers[channel], now_ns, data, max(captured_ns, 0))
        writer.flush()
    writer.finish()
    return file.getvalue()


@pytest.mark.parametrize("seed", range(10))
def test_the_bytes_are_those_that_the_mcap_library_writes(seed, monkeypatch):
    for name in ("compress", "ZstdCompressor"):  # Which it calls depends on its version.
        monkeypatch.setattr(zstandard, name, partial(getattr(zstandard, name), level=ZSTD_LEVEL))
    rng, times = np.random.default_rng(seed), iter(range(5, 10**12, 10**9))

    def entry():
        return CHANNELS[rng.integers(3)], int(rng.integers(-9, 99)), rng.bytes(rng.integers(300))

    def batch():
        return next(times), [entry() for _ in range(rng.integers(4))]

    spans = [[batch() for _ in range(rng.integers(6))] for _ in range(seed)]
    assert written(spans) == by_the_library(spans)


def test_a_long_span_is_split_between_batches_and_can_be_searched_by_time():
    batches = [(time, [(CHANNELS[0], time, bytes(CHUNK_BYTES // 3))] * 2) for time in range(5)]
    reader = SeekingReader(io.BytesIO(written([batches])), validate_crcs=True)
    chunks = reader.get_summary().chunk_indexes
    assert [(c.message_start_time, c.message_end_time) for c in chunks] == [(0, 1), (2, 3), (4, 4)]
    assert [each[2].log_time for each in reader.iter_messages(starting_at=3)] == [3, 3, 4, 4]
