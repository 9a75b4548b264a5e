"""Keys that name an image by what it holds, wherever its file lies.

A frame key is `<label>-<content>`. The label comes from the header alone, so a key can be looked up in a long
series without reading its pixels; the content tells apart images that wrongly share a UID. The store is
indexed by these keys: changing how one is made orphans saved work.
"""

import hashlib
import itertools
import zlib
from typing import IO


def label_of(*parts: object) -> str:
    """Return a digest of some header values."""
    return hashlib.sha256("\x1f".join(map(str, parts)).encode(errors="surrogatepass")).hexdigest()[:16]


def content_of(data: bytes | memoryview) -> str:
    """Return checksums of each third of some pixel data.

    They need only tell apart images of one label, and a cryptographic digest costs as much as reading a slice.
    """
    view = memoryview(data).cast("B")
    cuts = [len(view) * third // 3 for third in range(4)]
    return "".join(f"{zlib.crc32(view[start:end]):08x}" for start, end in itertools.pairwise(cuts))


def content_of_file(stream: IO[bytes]) -> str:
    """Return a digest of the rest of a stream, without holding it in memory."""
    digest = hashlib.sha256()
    while block := stream.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()[:24]


def frame_key(label: str, content: str) -> str:
    """Join the two halves of a key."""
    return f"{label}-{content}"


def label_in(key: str) -> str:
    """Return the first half of a key."""
    return key.partition("-")[0]
