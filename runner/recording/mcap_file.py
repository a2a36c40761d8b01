"""An MCAP file that stays readable however its process ends."""

import queue
import struct
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from ...core.clock import to_ns
from ...core.errors import InputError
from .mcap_writer import Batch, Entry, McapWriter

# At most two spans are unwritten at any time: the one being written, and the one being filled.
SPAN_NS = to_ns(0.4)
STALL_S = 0.6  # After this much wall time with no full span, what there is gets written.
MAX_RECORD_BYTES = 2**29


class McapSink:
    """Writes from a thread, which neither Ctrl-C nor a hung loop can stop in mid-record."""

    def __init__(self, path: Path, name: str, metadata: dict[str, str]) -> None:
        self._path = path
        self._batches: deque[Batch] = deque()
        self._requests = queue.SimpleQueue[int | None]()  # Write up to this time; or end.
        self._idle = threading.Lock()  # Held from a request until it has been served.
        self._span_end_ns = SPAN_NS
        self._error: Exception | None = None
        try:
            self._file = path.open("xb", buffering=2**20)  # One system call for each span.
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        self._writer = McapWriter(self._file, name, metadata)
        self._thread = threading.Thread(target=self._serve, name="recording", daemon=True)
        self._thread.start()
        self._request(0)

    def add(self, now_ns: int, entries: Sequence[Entry]) -> None:
        """Store these together. Time never goes back."""
        if now_ns >= self._span_end_ns:
            self._span_end_ns = (now_ns // SPAN_NS + 1) * SPAN_NS
            self._request(now_ns)
        self._batches.append((now_ns, entries))

    def close(self) -> None:
        if self._thread.is_alive():
            self._requests.put(None)
            self._thread.join()
            self._raise_failure()

    def _request(self, before_ns: int) -> None:
        self._idle.acquire()
        self._requests.put(before_ns)
        self._raise_failure()

    def _raise_failure(self) -> None:
        if isinstance(self._error, OSError):
            cause = f"cannot be written: {self._error.strerror}"
            raise InputError(f"{self._path}: {cause}; what it holds so far stays readable")
        if self._error is not None:
            raise self._error

    def _serve(self) -> None:
        while True:
            try:
                before_ns = self._requests.get(timeout=STALL_S)
            except queue.Empty:
                self._write(None)
                continue
            self._write(before_ns, finish=before_ns is None)
            if before_ns is None:
                with suppress(OSError):  # Only what has already failed is left to flush.
                    self._file.close()
                return
            self._idle.release()

    def _write(self, before_ns: int | None, *, finish: bool = False) -> None:
        if self._error is not None:
            return
        try:
            self._writer.write(self._take(before_ns))
            if finish:
                self._writer.finish()
        except Exception as error:  # Raised again in the loop's thread.
            self._error = error

    def _take(self, before_ns: int | None) -> Iterator[Batch]:
        for _ in range(len(self._batches)):
            if before_ns is not None and self._batches[0][0] >= before_ns:
                return
            yield self._batches.popleft()


def is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(max(size - len(MCAP0_MAGIC), 0))
        return size > len(MCAP0_MAGIC) and file.read() == MCAP0_MAGIC


def read_records(path: Path) -> Iterator[records.McapRecord]:
    """In file order, with checksums verified. A file cut short ends at its last whole chunk."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        try:
            messages = 0
            for record in reader.records:
                for each in _inside(record) if isinstance(record, records.Chunk) else (record,):
                    messages += isinstance(each, records.Message)
                    yield each
                # A chunk whose first byte is damaged is skipped, as a record of an unknown kind.
                if isinstance(record, records.Statistics) and record.message_count != messages:
                    raise McapError(f"it holds {messages} of its {record.message_count} messages")
        except (
            McapError,
            ZstdError,
            ValueError,
            struct.error,
            OverflowError,
            MemoryError,
        ) as error:
            if file.read(1) or is_finished(path):
                raise InputError(f"{path}: is damaged, or is no MCAP file: {error}") from None


def _inside(chunk: records.Chunk) -> list[records.McapRecord]:
    if chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise McapError(f"a chunk of more than {MAX_RECORD_BYTES:,} bytes")
    return breakup_chunk(chunk, validate_crc=True)
