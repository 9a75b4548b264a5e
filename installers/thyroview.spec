# The frozen application for Linux, Windows and macOS. build.py runs this.
import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.append(SPECPATH)

import thyroview
import thyroview_resources
from notices import write_notices

OURS = ("thyroview", "thyroview_plugins", "thyroview_resources")
CODECS = ("_shared", "_shared_cython", "_imcd", "_jpeg8", "_jpegls", "_jpeg2k", "_jpegxl", "_zlib", "_deflate")
# Readline and Qt's virtual keyboard are under the GPL.
UNWANTED_MODULES = ["tensorflow", "keras", "tf2onnx", "scipy", "sklearn", "tkinter", "readline", "pytest"]
UNWANTED_FILES = ("virtualkeyboard", "qt6qml", "qt6quick", "libqvnc", "eglfs", "libqgtk3", "libqpdf")
# What a Linux desktop may lack. The rest, and the C++ runtime above all, must be the system's own to suit its GPU driver.
CARRIED_LIBRARIES = [
    *(f"libxcb-{name}.so*" for name in ("cursor", "icccm", "image", "keysyms", "render-util", "util")),
    *(f"lib{name}.so*" for name in ("ssl", "crypto", "sqlite3", "ffi", "bz2", "lzma")),
]


def modules_of(package):
    """Name every module without importing it: plugins and commands load by name."""
    root = Path(__import__(package).__path__[0])
    files = (file.relative_to(root.parent).with_suffix("") for file in root.rglob("*.py"))
    return [".".join(file.parts).removesuffix(".__init__") for file in files]


icon = Path(workpath, "icon.png")
drawing = QImageReader(str(Path(thyroview_resources.__file__).parent / "icons" / "thyroview.svg"))
drawing.setScaledSize(QSize(512, 512))
assert drawing.read().save(str(icon)), drawing.errorString()

analysis = Analysis(
    [str(Path(thyroview.__file__).with_name("__main__.py"))],
    hiddenimports=[
        *(module for package in OURS for module in modules_of(package)),
        *(f"imagecodecs.{codec}" for codec in CODECS),
        *collect_submodules("pydicom.pixels"),
        "PySide6.QtSvg",
        "SimpleITK",
    ],
    datas=[
        *(file for package in (*OURS, "highdicom") for file in collect_data_files(package)),
        *copy_metadata("thyroview"),
        *copy_metadata("onnxruntime-ep-webgpu"),
    ],
    binaries=collect_dynamic_libs("onnxruntime_ep_webgpu"),
    excludes=UNWANTED_MODULES,
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG"]}},
)
for table in (analysis.binaries, analysis.datas):
    table[:] = [entry for entry in table if not any(word in entry[0].lower() for word in UNWANTED_FILES)]
system_libraries = []
if sys.platform == "linux":
    analysis.exclude_system_libraries(CARRIED_LIBRARIES)
    system_libraries = [
        source for name, source, _ in analysis.binaries if any(map(Path(name).match, CARRIED_LIBRARIES))
        and source.startswith(("/lib", "/usr/lib"))
    ]

notices = Path(workpath, "licences")
write_notices(notices, [source for _, source, _ in (*analysis.pure, *analysis.binaries)], system_libraries)

archive = PYZ(analysis.pure)
common = {"exclude_binaries": True, "icon": None if sys.platform == "linux" else str(icon)}
programs = [EXE(archive, analysis.scripts, name="thyroview", **common)]
if sys.platform != "linux":  # there, a program opens either with a console or without
    programs.append(EXE(archive, analysis.scripts, name="thyroview-viewer", console=False, **common))
folder = COLLECT(*reversed(programs), analysis.binaries, analysis.datas, Tree(notices, "licences"), name="thyroview")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="ThyroView.app",
        icon=str(icon),
        version=thyroview.__version__,
        bundle_identifier="org.thyroview.ThyroView",
        info_plist={
            "CFBundleExecutable": "thyroview-viewer",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {"CFBundleTypeName": "DICOM image", "CFBundleTypeRole": "Viewer", "CFBundleTypeExtensions": ["dcm"]}
            ],
        },
    )
