"""Builds this system's download into dist/: python3 installers/build.py"""

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK, DIST = ROOT / "build", ROOT / "dist"


def run(*words: str | Path) -> None:
    subprocess.run(words, cwd=ROOT, check=True)


def freeze() -> str:
    """Freeze from a fresh environment, so that nothing else installed gets in. Return the version."""
    environment = WORK / "environment"
    venv.create(environment, clear=True, with_pip=True)
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(python, "-m", "pip", "install", "-q", "-c", "constraints.txt", ".[freeze]")
    run(python, "-P", "-m", "PyInstaller", "-y", "--log-level=WARN", HERE / "thyroview.spec")
    return subprocess.check_output([python, "-P", "-m", "thyroview", "--version"], text=True).split()[1]


def pack(version: str) -> Path:
    name = f"thyroview-{version}-{platform.system()}-{platform.machine()}".lower()
    if sys.platform == "win32":
        run("iscc", f"/DVersion={version}", f"/O{DIST}", f"/F{name}", HERE / "windows" / "thyroview.iss")
        return DIST / f"{name}.exe"
    if sys.platform == "darwin":
        image = DIST / f"{name}.dmg"
        run("hdiutil", "create", "-ov", "-volname", "ThyroView", "-srcfolder", DIST / "ThyroView.app", image)
        return image
    shutil.copytree(HERE / "linux", DIST / "thyroview", dirs_exist_ok=True)
    shutil.copy(WORK / "thyroview" / "icon.png", DIST / "thyroview" / "thyroview.png")
    return Path(shutil.make_archive(str(DIST / name), "gztar", DIST, "thyroview"))


if __name__ == "__main__":
    download = pack(freeze())
    print(f"{download.relative_to(ROOT)}: {download.stat().st_size / 1e6:.0f} MB")
