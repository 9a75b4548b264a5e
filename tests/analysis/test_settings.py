from dataclasses import dataclass, field
from typing import ClassVar

import pytest

from thyroview.analysis.preferences import Device
from thyroview.settings import SettingsError, load_settings, save_settings, settings_path


@dataclass(frozen=True)
class Node:
    title: str
    port: int = 104


@dataclass(frozen=True)
class Example:
    section: ClassVar[str] = "example"
    device: Device = Device.AUTO
    opacity: float = 0.5
    nodes: tuple[Node, ...] = ()
    chosen: Node | None = None
    counts: dict[str, int] = field(default_factory=dict)


def test_defaults_then_a_round_trip():
    assert load_settings(Example) == Example()
    saved = Example(Device.GPU, 1, (Node("Röntgen", 11112),), Node("a"), {"x": 2})
    save_settings(saved)
    assert load_settings(Example) == saved
    assert load_settings(Example).device is Device.GPU


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 2, "values": {}}', "newer"),
        ('{"format": 1, "val', "damaged"),
        ("[]", "damaged"),
        ('{"format": 1, "values": {"device": "abacus"}}', "damaged"),
        ('{"format": 1, "values": {"opacity": "half"}}', "damaged"),
        ('{"format": 1, "values": {"nodes": [{"port": 1}]}}', "damaged"),
    ],
)
def test_what_cannot_be_read_is_never_written_over(content, cause):
    save_settings(Example())
    settings_path("example").write_text(content)
    for action in (lambda: load_settings(Example), lambda: save_settings(Example())):
        with pytest.raises(SettingsError, match=cause):
            action()
    assert settings_path("example").read_text() == content
