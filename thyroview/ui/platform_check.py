"""Names the package to install when Qt cannot start on Linux, where it would otherwise just abort."""

import ctypes
import os
import re
import sys
from importlib import import_module
from pathlib import Path

from thyroview.errors import ThyroViewError

# A library, then its package on Debian and Ubuntu, and on Fedora.
_PACKAGES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libX11.so.6": ("libx11-6", "libX11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
}


def require_qt() -> None:
    """Raise a `ThyroViewError` that says what is missing, if Qt could not open a window."""
    try:
        import_module("PySide6.QtWidgets")
    except ImportError as error:
        raise ThyroViewError(advice(str(error))) from None
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    if sys.platform == "linux" and platform == "xcb":
        _require_x11()


def advice(loader_error: str) -> str:
    """Word the loader's error, naming every missing library at once and not only the first."""
    named = re.findall(r"(lib[\w+.-]+\.so[\d.]*): cannot open", loader_error)
    missing = [name for name in _PACKAGES if name in named or (named and not _loads(name))]
    if not missing:
        return f"Qt does not load: {loader_error}"
    debian, fedora = (" ".join(dict.fromkeys(_PACKAGES[name][side] for name in missing)) for side in (0, 1))
    return (
        f"Qt needs {', '.join(missing)}. On Debian or Ubuntu: sudo apt install {debian}; "
        f"on Fedora: sudo dnf install {fedora}"
    )


def _require_x11() -> None:
    from PySide6.QtCore import QLibraryInfo

    if not os.environ.get("DISPLAY"):
        raise ThyroViewError("there is no display for a window; analyze and export work without one")
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        if plugin.is_file():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        raise ThyroViewError(advice(str(error))) from None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
