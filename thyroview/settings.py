"""The user's settings: each section is a frozen dataclass with defaults, kept in a JSON file of its own.

    @dataclass(frozen=True)
    class MouseSettings:
        section: ClassVar[str] = "mouse"
        invert_wheel: bool = False

    save_settings(replace(load_settings(MouseSettings), invert_wheel=True))

Fields may be bool, int, float, str, enums, dataclasses, `tuple[X, ...]`, `dict[str, X]` and `X | None`.
"""

import json
import os
import threading
from dataclasses import Field, asdict, is_dataclass
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Protocol, TypeVar, cast, get_args, get_origin, get_type_hints

from thyroview.errors import ThyroViewError
from thyroview.home import user_folder

SETTINGS_FORMAT = 1


class SettingsError(ThyroViewError):
    """A settings file is damaged, or comes from a newer ThyroView. It is left as it is."""


class Section(Protocol):
    section: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


SectionT = TypeVar("SectionT", bound=Section)


def settings_path(section: str) -> Path:
    return user_folder() / "settings" / f"{section}.json"


def load_settings(kind: type[SectionT]) -> SectionT:
    """Return the stored section, with defaults for what was never saved."""
    path = settings_path(kind.section)
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format"] > SETTINGS_FORMAT:
            raise SettingsError(f"{path} was written by a newer ThyroView; upgrade to use it")
        return cast(SectionT, _typed(kind, stored["values"]))
    except FileNotFoundError:
        return kind()
    except (ValueError, TypeError, KeyError) as error:
        raise SettingsError(
            f"{path} is damaged ({error}); correct it, or delete it for the defaults"
        ) from None


def save_settings(values: Section) -> None:
    """Replace the stored section in one step."""
    load_settings(type(values))  # What cannot be read must not be written over.
    path = settings_path(values.section)
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.part")
    stored = {"format": SETTINGS_FORMAT, "values": asdict(values)}
    draft.write_text(json.dumps(stored, indent=1, default=lambda member: member.value), encoding="utf-8")
    draft.replace(path)


def _typed(kind: Any, value: Any) -> Any:
    """Check a JSON value against an annotation. Pydantic would, but costs too much at start-up."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None and NoneType in arguments else _typed(arguments[0], value)
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {_typed(arguments[0], key): _typed(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        return kind(**{name: _typed(hints[name], item) for name, item in value.items() if name in hints})
    if origin is None and (
        issubclass(kind, Enum) or type(value) is kind or (kind, type(value)) == (float, int)
    ):
        return kind(value)
    raise TypeError(f"{value!r} is of the wrong kind")
