"""The parts of the window that the first image does not wait for."""

from importlib import import_module
from pathlib import Path

from thyroview.ui.workspace import Workspace


def install_extensions(workspace: Workspace) -> None:
    for name in ("exports", "record", "pacs", "reader_study"):
        if (Path(__file__).parent / name / "wiring.py").is_file():
            import_module(f"thyroview.ui.{name}.wiring").install(workspace)
