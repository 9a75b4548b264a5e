"""Paying for imports, loading and the choice of device before the user waits for an answer."""

from pathlib import Path

from thyroview.analysis.discovery import find_plugin
from thyroview.analysis.request import Progress, ignore_progress
from thyroview.analysis.result import Result
from thyroview.analysis.run import analyze, with_device
from thyroview.imaging.frame import Frame
from thyroview.simulation.ultrasound import simulate_frame


def warm_up(plugin: str, model: str | Path | None = None, progress: Progress = ignore_progress) -> Result:
    """Load a plugin, let it score a simulated nodule if it reads ultrasound, and name the device."""
    found = find_plugin(plugin)
    loaded = found.model(model)
    for done, name in enumerate(loaded.card.networks):
        progress(done, len(loaded.card.networks) + 1)
        loaded.network(name)
    found.analyzer()
    if "US" in found.manifest.modalities:
        scan = simulate_frame(0, nodules=1)
        frame = Frame.from_array(scan.pixels)
        analyze(frame, plugin, contour=scan.nodules[0], model=model)
        if found.manifest.outlines:
            analyze(frame, plugin, model=model)
    return with_device(Result(), loaded)
