"""The records of an uncompressed ZIP64 archive. Their lengths depend only on the members' paths.

So any range of such a zip can be made on its own, which neither zipfile nor stream_zip can do.
Every member has mode 644 and the date 1980-01-01. The fields are in the order of PKWARE's APPNOTE.
"""

import stat
import struct

_VERSION = 45
_MADE_ON_UNIX = 3 << 8 | _VERSION
_UTF8_NAME = 0x800
_FIRST_DAY = 1 << 5 | 1
_ATTRIBUTES = (stat.S_IFREG | 0o644) << 16
_SEE_ZIP64 = 0xFFFFFFFF


def local_header(path: str, size: int, crc32: int) -> bytes:
    name, extra = path.encode(), struct.pack("<HHQQ", 1, 16, size, size)
    return b"PK\x03\x04" + _shared_fields(crc32, name, extra) + name + extra


def directory_entry(path: str, size: int, crc32: int, header_offset: int) -> bytes:
    name, extra = path.encode(), struct.pack("<HHQQQ", 1, 24, size, size, header_offset)
    start = b"PK\x01\x02" + struct.pack("<H", _MADE_ON_UNIX)
    end = struct.pack("<HHHLL", 0, 0, 0, _ATTRIBUTES, _SEE_ZIP64)
    return start + _shared_fields(crc32, name, extra) + end + name + extra


def directory_end(members: int, start: int, stop: int) -> bytes:
    """The last three records, for a directory that lies between these offsets."""
    counts = (members, members, stop - start, start)
    return (
        struct.pack("<4sQHHLLQQQQ", b"PK\x06\x06", 44, _MADE_ON_UNIX, _VERSION, 0, 0, *counts)
        + struct.pack("<4sLQL", b"PK\x06\x07", 0, stop, 1)
        + struct.pack("<4sHHHHLLH", b"PK\x05\x06", 0, 0, 0xFFFF, 0xFFFF, _SEE_ZIP64, _SEE_ZIP64, 0)
    )


def _shared_fields(crc32: int, name: bytes, extra: bytes) -> bytes:
    fixed = (_VERSION, _UTF8_NAME, 0, 0, _FIRST_DAY)
    return struct.pack("<5H3L2H", *fixed, crc32, _SEE_ZIP64, _SEE_ZIP64, len(name), len(extra))
