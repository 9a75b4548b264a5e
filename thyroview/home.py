"""The per-user folder that holds the store, settings, models and plugins."""

import os
from pathlib import Path

import platformdirs


def user_folder() -> Path:
    """Return the folder, made readable by its user alone. `THYROVIEW_HOME` overrides its place."""
    folder = Path(
        os.environ.get("THYROVIEW_HOME") or platformdirs.user_data_path("ThyroView", appauthor=False)
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
