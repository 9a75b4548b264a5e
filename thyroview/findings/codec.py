"""Records to JSON and back, led by their type annotations. Decoding runs no code from the data."""

import base64
import dataclasses
import datetime
import enum
import functools
import json
import math
import types
import typing
import zlib
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, nonzero_box
from thyroview.imaging import limits

T = TypeVar("T")
ERRORS = (AttributeError, LookupError, TypeError, ValueError, RuntimeError)


def to_json(value: object) -> str:
    return json.dumps(encode(value), separators=(",", ":"))


def encode(value: Any) -> Any:
    """Return `value` as plain lists, dictionaries, strings and numbers."""
    if isinstance(value, enum.Enum):
        return value.name
    if dataclasses.is_dataclass(value):
        fields = {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, np.ndarray):
        return _pack(value)
    if isinstance(value, Mapping):
        return {"items": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, frozenset):
        return sorted(map(encode, value))
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.item() if isinstance(value, np.generic) else value


def decode(kind: type[T], data: Any) -> T:
    """Undo `encode`. Raises one of `ERRORS` on data of another shape."""
    record = _decode(kind, data)
    if not isinstance(record, kind):
        raise TypeError(f"not a {kind.__name__}")
    return record


def _pack(array: NDArray[Any]) -> dict[str, Any]:
    """Store an image without its margin of zeros."""
    part = nonzero_box(array) if array.ndim == 2 else None
    packed = base64.b64encode(zlib.compress((array[part.slices] if part else array).tobytes(), 1)).decode()
    return {"dtype": array.dtype.str, "shape": list(array.shape), "part": part and list(part), "data": packed}


def _unpack(data: dict[str, Any]) -> NDArray[Any]:
    from imagecodecs import deflate_decode  # several times faster than zlib, which a cine's heatmaps need

    # A case file from elsewhere may claim any shape and type.
    if math.prod(data["shape"]) > limits.MAX_FRAME_PIXELS or np.dtype(data["dtype"]).itemsize > 8:
        raise ValueError("an array is too large")
    array = np.zeros(data["shape"], data["dtype"])
    part = array[Box(*data["part"]).slices] if data.get("part") else array
    if part.size:
        stored = deflate_decode(base64.b64decode(data["data"]), out=part.nbytes)
        part[...] = np.frombuffer(stored, array.dtype).reshape(part.shape)
    array.flags.writeable = False
    return array


@functools.cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _decode(hint: Any, data: Any) -> Any:
    if data is None:
        return None
    if isinstance(data, dict) and "dtype" in data:
        return _unpack(data)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        if isinstance(data, dict) and "type" in data:
            return _decode(
                {getattr(option, "__name__", ""): option for option in arguments}[data["type"]], data
            )
        return _decode(arguments[0], data)
    if isinstance(data, dict) and "items" in data:
        return {_decode(arguments[0], key): _decode(arguments[1], item) for key, item in data["items"]}
    if isinstance(data, dict):
        hints = _hints(hint)
        return hint(**{name: _decode(hints[name], item) for name, item in data["fields"].items()})
    if isinstance(data, list):
        return _decode_sequence(hint, data)
    if isinstance(hint, enum.EnumMeta):
        return hint[data]
    return datetime.date.fromisoformat(data) if hint is datetime.date else data


def _decode_sequence(hint: Any, data: list[Any]) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hasattr(hint, "_fields"):
        return hint(*map(_decode, _hints(hint).values(), data))
    if origin is tuple and Ellipsis not in arguments:
        return tuple(_decode(kind, item) for kind, item in zip(arguments, data, strict=True))
    items = [_decode(arguments[0] if arguments else Any, item) for item in data]
    return origin(items) if origin in (list, frozenset) else tuple(items)
