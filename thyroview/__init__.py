"""ThyroView's public interface. Its parts load on first use, so importing this costs nothing."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# ONNX Runtime's official builds upload telemetry unless this is set before their first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0"
__all__ = ["LoadError", "analyze", "load", "screenshot"]

if TYPE_CHECKING:
    from thyroview.analysis.run import analyze
    from thyroview.errors import LoadError
    from thyroview.export.screenshot import screenshot
    from thyroview.imaging.loading import load

_HOMES = {
    "LoadError": "thyroview.errors",
    "analyze": "thyroview.analysis.run",
    "load": "thyroview.imaging.loading",
    "screenshot": "thyroview.export.screenshot",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'thyroview' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
