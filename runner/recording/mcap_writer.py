"""Writes MCAP a chunk at a time.

The library's own writer spends more on each message than a physics step costs. This one packs
the messages and their index itself, and leaves every other record to the library.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import orjson
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdCompressor

CHUNK_BYTES = 2**22  # A chunk ends with the batch that takes it past this.
ZSTD_LEVEL = 1  # On JSON of numbers, it is twice as quick as the default and packs as well.

_MESSAGE = struct.Struct("<BQHIQQ")  # Opcode, length, channel, sequence, log and publish times.
_MESSAGE_FIELDS = struct.calcsize("<HIQQ")
_FOOTER = struct.Struct("<BQQQ")  # Up to its checksum.


@dataclass(frozen=True, eq=False)
class Channel:
    topic: str
    schema: Mapping[str, Any]  # A JSON Schema with a title.


type Entry = tuple[Channel, int, bytes]  # With the time at which its data was captured.
type Batch = tuple[int, Sequence[Entry]]  # With the time at which they were logged.


class McapWriter:
    def __init__(self, file: BinaryIO, name: str, metadata: dict[str, str]) -> None:
        self._file = file
        self._size = self._crc = 0
        self._compressor = ZstdCompressor(ZSTD_LEVEL)
        self._schemas: dict[bytes, records.Schema] = {}
        self._channels: dict[Channel, records.Channel] = {}
        self._counts = Counter[int]()
        self._chunks: list[records.ChunkIndex] = []
        self._put(MCAP0_MAGIC + _packed(records.Header(profile="", library="twinyard")))
        data = _packed(records.Metadata(name=name, metadata=metadata))
        self._metadata = records.MetadataIndex(offset=self._size, length=len(data), name=name)
        self._put(data)

    def write(self, batches: Iterable[Batch]) -> None:
        """In order of time. They reach the operating system before this returns."""
        chunk = bytearray()
        index: dict[int, list[int]] = defaultdict(list)  # By channel: time, offset, time, offset.
        channels, pack, opcode = self._channels, _MESSAGE.pack, int(Opcode.MESSAGE)
        for now_ns, entries in batches:
            for channel, captured_ns, data in entries:
                if channel not in channels:
                    chunk += self._declare(channel)
                number = channels[channel].id
                index[number] += now_ns, len(chunk)
                published_ns = captured_ns if captured_ns > 0 else 0
                chunk += pack(opcode, _MESSAGE_FIELDS + len(data), number, 0, now_ns, published_ns)
                chunk += data
            if len(chunk) > CHUNK_BYTES:
                self._put_chunk(chunk, index)
                chunk, index = bytearray(), defaultdict(list)
        if chunk:
            self._put_chunk(chunk, index)
        self._file.flush()

    def finish(self) -> None:
        self._put(_packed(records.DataEnd(self._crc)))
        chunks = self._chunks
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._counts,
            chunk_count=len(chunks),
            message_count=self._counts.total(),
            message_start_time=chunks[0].message_start_time if chunks else 0,
            message_end_time=chunks[-1].message_end_time if chunks else 0,
            metadata_count=1,
            schema_count=len(self._schemas),
        )
        groups = {
            Opcode.SCHEMA: _packed(*self._schemas.values()),
            Opcode.CHANNEL: _packed(*self._channels.values()),
            Opcode.STATISTICS: _packed(statistics),
            Opcode.CHUNK_INDEX: _packed(*chunks),
            Opcode.METADATA_INDEX: _packed(self._metadata),
        }
        summary_start, self._crc = self._size, 0
        offsets = []
        for opcode, data in groups.items():
            offsets.append(records.SummaryOffset(opcode, self._size, len(data)))
            self._put(data)
        footer = _FOOTER.pack(Opcode.FOOTER, struct.calcsize("<QQI"), summary_start, self._size)
        self._put(_packed(*offsets) + footer)
        self._put(struct.pack("<I", self._crc) + MCAP0_MAGIC)
        self._file.flush()

    def _declare(self, channel: Channel) -> bytes:
        """The records that have to come before its first message."""
        text, declared = orjson.dumps(channel.schema), b""
        if text not in self._schemas:
            self._schemas[text] = records.Schema(
                id=len(self._schemas) + 1,
                name=channel.schema["title"],
                encoding="jsonschema",
                data=text,
            )
            declared = _packed(self._schemas[text])
        self._channels[channel] = records.Channel(
            id=len(self._channels) + 1,
            topic=channel.topic,
            message_encoding="json",
            metadata={},
            schema_id=self._schemas[text].id,
        )
        return declared + _packed(self._channels[channel])

    def _put_chunk(self, chunk: bytearray, index: Mapping[int, list[int]]) -> None:
        data = self._compressor.compress(chunk)
        common: dict[str, Any] = {
            "compression": "zstd",
            "message_start_time": min(pairs[0] for pairs in index.values()),
            "message_end_time": max(pairs[-2] for pairs in index.values()),
            "uncompressed_size": len(chunk),
        }
        start = self._size
        self._put(_packed(records.Chunk(data=data, uncompressed_crc=zlib.crc32(chunk), **common)))
        end, offsets = self._size, {}
        for number, pairs in index.items():
            self._counts[number] += len(pairs) // 2
            offsets[number] = self._size
            fields = struct.pack(f"<HI{len(pairs)}Q", number, 8 * len(pairs), *pairs)
            self._put(struct.pack("<BQ", Opcode.MESSAGE_INDEX, len(fields)) + fields)
        self._chunks.append(
            records.ChunkIndex(
                chunk_start_offset=start,
                chunk_length=end - start,
                compressed_size=len(data),
                message_index_offsets=offsets,
                message_index_length=self._size - end,
                **common,
            )
        )

    def _put(self, data: bytes) -> None:
        self._file.write(data)
        self._size += len(data)
        self._crc = zlib.crc32(data, self._crc)


def _packed(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return bytes(builder.end())
