"""Paying for imports, loading and the choice of device before the user waits for an answer."""

from pathlib import Path

from thyroview.analysis.discovery import find_plugin
from thyroview.analysis.result import Result
from thyroview.analysis.run import analyze
from thyroview.imaging.frame import Frame


def warm_up(plugin: str, model: str | Path | None = None) -> Result:
    """Run a plugin on a simulated frame, and return an empty result that names the device."""
    found = find_plugin(plugin)
    loaded = found.model(model)
    for name in loaded.card.networks:
        loaded.network(name)
    import numpy as np

    frame = Frame.from_array(np.full((256, 256), 90, np.uint8), found.manifest.modalities[0])
    result = analyze(frame, plugin, box=(80, 80, 160, 160), model=model)
    return Result(device=result.device, device_notice=result.device_notice)
