"""`thyroview doctor`: check the decoders, the exports, the models and the GPU."""

import argparse
import json
import platform
import queue
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from thyroview import __version__
from thyroview.analysis.card import CARD_FILE
from thyroview.analysis.checkup import Checked, Checkup, NetworkHealth
from thyroview.analysis.cores import usable_cores
from thyroview.analysis.discovery import DEFAULT_PLUGINS, Catalogue, discover, installed_models
from thyroview.analysis.errors import one_line
from thyroview.analysis.gpu_trial import forget_trials
from thyroview.analysis.jobs import Failed, Progressed
from thyroview.analysis.lane import Lane
from thyroview.analysis.preferences import AnalysisSettings
from thyroview.analysis.providers import find_gpus
from thyroview.errors import ThyroViewError
from thyroview.settings import load_settings

_CODECS = {
    "JPEG": "jpeg8",
    "JPEG-LS": "jpegls",
    "JPEG 2000": "jpeg2k",
    "JPEG XL": "jpegxl",
    "RLE": "packbits",
}


@dataclass(frozen=True)
class Check:
    group: str
    name: str
    ok: bool
    detail: str = ""
    networks: tuple[NetworkHealth, ...] = ()

    def __str__(self) -> str:
        lines = [
            f"{'ok' if self.ok else 'FAILED':7}{self.group}: {self.name}"
            + (f": {self.detail}" if self.detail else "")
        ]
        for network in self.networks:
            gpu = f"; {network.gpu} {network.gpu_ms:.1f} ms, same numbers" if network.gpu_ms else ""
            unused = f"; {network.gpu} is not used: {network.gpu_problem}" if network.gpu_problem else ""
            lines.append(f"{'':9}{network.name}: CPU {network.cpu_ms:.1f} ms{gpu}{unused}")
        return "\n".join(lines)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> int:
    checks = []
    for check in _checks():
        checks.append(check)
        if not args.json:
            print(check, flush=True)
    failed = [check.name for check in checks if not check.ok]
    if args.json:
        print(json.dumps({"ok": not failed, "checks": list(map(asdict, checks))}, indent=1))
    if failed:
        raise ThyroViewError(f"These checks failed: {', '.join(failed)}")
    return 0


def _attempt(group: str, name: str, action: Callable[[], object]) -> Check:
    try:
        outcome = action()
    except Exception as error:
        return Check(group, name, False, one_line(error))
    return Check(group, name, True, outcome if isinstance(outcome, str) else "")


def _checks() -> Iterator[Check]:
    machine = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {usable_cores()} cores"
    yield Check("system", f"ThyroView {__version__}", True, machine)
    can_train = all(map(find_spec, ("keras", "tensorflow", "tf2onnx")))
    yield Check(
        "system",
        "training",
        True,
        "installed" if can_train else "not installed; only thyroview train needs it",
    )
    yield _attempt("system", "GPU", _describe_gpu)
    for name, codec in _CODECS.items():
        yield _attempt("decoder", name, partial(_round_trip, codec))
    yield _attempt("decoder", "video", _video)
    yield _attempt("decoder", "NIfTI and NRRD", partial(import_module, "SimpleITK"))
    yield _attempt("export", "DICOM objects", partial(import_module, "highdicom"))
    yield _attempt("export", "de-identified pictures", _screenshot)
    catalogue = discover()
    for plugin in catalogue.plugins.values():
        yield _attempt("plugin", plugin.name, plugin.analyzer)
    yield from (Check("plugin", broken.name, False, broken.error) for broken in catalogue.broken)
    yield from _models(catalogue)


def _describe_gpu() -> str:
    found = ", ".join(gpu.name for gpu in find_gpus()) or "none was found, so networks run on the CPU"
    return f"{found} (setting: {load_settings(AnalysisSettings).device})"


def _round_trip(codec: str) -> None:
    import imagecodecs

    ramp = np.add.outer(np.arange(32), np.arange(32)).astype(np.uint8)
    encoded = getattr(imagecodecs, f"{codec}_encode")(ramp.tobytes() if codec == "packbits" else ramp)
    decoded = np.frombuffer(getattr(imagecodecs, f"{codec}_decode")(encoded), np.uint8)
    if np.abs(decoded - ramp.ravel().astype(int)).max() > 4:
        raise ThyroViewError("it gave wrong pixels")


def _video() -> None:
    import cv2

    if not cv2.videoio_registry.getStreamBackends():
        raise ThyroViewError("this OpenCV reads no video")


def _screenshot() -> None:
    from thyroview.export.screenshot import screenshot
    from thyroview.imaging.frame import Frame
    from thyroview.simulation.ultrasound import simulate_frame

    screenshot(Frame.from_array(simulate_frame(0, shape=(256, 320)).pixels))


def _models(catalogue: Catalogue) -> Iterator[Check]:
    """Each is verified and run in a worker process. Devices are chosen anew afterwards."""
    installed, broken = installed_models()
    yield from (Check("model", each.name, False, each.error) for each in broken)
    owners = {
        plugin.shipped_model: name for name, plugin in catalogue.plugins.items() if plugin.shipped_model
    }
    for name in DEFAULT_PLUGINS.values():
        if plugin := catalogue.plugins.get(name):
            if not plugin.shipped_model:
                yield Check("model", name, False, "its model is missing; install ThyroView again")
            for card in sorted(
                plugin.folder.parent.glob(f"*/model/{CARD_FILE}")
            ):  # Those that plugins share.
                owners.setdefault(card.parent, card.parent.parent.name)
    named = [(name, Checkup(name, folder)) for folder, name in owners.items()]
    named += [(model.folder.name, Checkup(model.card.plugin, model.folder)) for model in installed]
    forget_trials()
    events: queue.SimpleQueue[Checked | Progressed | Failed] = queue.SimpleQueue()
    with closing(Lane[Checked](events.put, patience_s=180)) as lane:
        for number, (name, checkup) in enumerate(named, 1):
            lane.submit(number, checkup)
            while isinstance(event := events.get(), Progressed):
                pass
            yield (
                Check("model", name, False, event.message)
                if isinstance(event, Failed)
                else Check("model", name, True, networks=event.networks)
            )
