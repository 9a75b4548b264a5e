"""Keys that name an image by what it holds, wherever its file lies.

A frame key is `<label>-<content>`. The label comes from the header alone, so a key can be looked up in a long
series without reading its pixels; the content tells apart images that wrongly share a UID. The store is
indexed by these keys: changing how one is made orphans saved work.
"""

import hashlib
from typing import IO


def label_of(*parts: object) -> str:
    """Return a digest of some header values."""
    return content_of("\x1f".join(map(str, parts)).encode(errors="surrogatepass"))[:16]


def content_of(data: bytes | memoryview) -> str:
    """Return a digest of pixel data."""
    return hashlib.sha256(data).hexdigest()[:24]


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
