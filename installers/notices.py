"""Gathers the licences of everything that the frozen application holds."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_PREFACE = """ThyroView is under the MIT licence. It holds the components below; each one's terms are in its folder.

Qt and PySide6 are used under the LGPL 3.0, which builds on the text of the GPL 3.0; both texts are here. They and
OpenCV's FFmpeg (LGPL 2.1) are separate shared libraries that you may replace. Their sources are at
https://download.qt.io/official_releases/ and https://ffmpeg.org/releases/.

The models start from published weights under the Apache 2.0 and BSD licences (timm, DINOv2, torchvision). Each
model's card.json credits the data that it was trained on.
"""


def write_notices(folder: Path, sources: Iterable[str], system_libraries: Iterable[str]) -> None:
    """Fill `folder`. `sources` are the files that went into the build."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(Path(__file__).parent / "licences", folder)
    used = {Path(source) for source in sources}
    lines = [_PREFACE, f"Python {sys.version.split()[0]}"]
    for place in (sysconfig.get_path("stdlib"), sys.base_prefix):
        _copy(Path(place).glob("LICENSE*"), folder / "Python")
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        files = {file: Path(str(file.locate())) for file in package.files or ()}
        if used.intersection(files.values()):
            terms = package.metadata.get("License-Expression") or package.metadata.get("License") or ""
            lines.append(f"{package.name} {package.version}  {terms.partition(chr(10))[0]}")
            texts = [path for file, path in files.items() if _LICENCE_FILE.search(str(file))]
            _copy((path for path in texts if path.suffix not in (".py", ".pyc")), folder / package.name)
    for package in sorted({_debian_package(library) for library in system_libraries}):
        lines.append(package)
        _copy([Path("/usr/share/doc", package, "copyright")], folder / package)
    (folder / "README.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _debian_package(library: str) -> str:
    pattern = f"*/{Path(library).resolve().name}"
    return subprocess.check_output(["dpkg", "-S", pattern], text=True).split(":")[0]


def _copy(texts: Iterable[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for text in texts:
        with (folder / text.name).open("ab") as file:  # one package may hold several files of one name
            file.write(text.read_bytes())
