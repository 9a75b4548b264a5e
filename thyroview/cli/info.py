"""`thyroview info`: what some files hold, from their headers."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from thyroview.errors import LoadError
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.loading import Failed, Progress, ScanEvent, Skipped, scan, why_nothing_opened
from thyroview.imaging.series import Series

_FILES_WORTH_A_BAR = 2000
_SCALES_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder, ZIP or DICOMDIR")
    parser.add_argument("--modality", help="of files that state none, such as CT for exported JPEGs")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    events = list(_with_progress(scan(args.paths, args.modality, preview=False)))
    series = [event for event in events if isinstance(event, Series)]
    skipped = [event for event in events if isinstance(event, Skipped)]
    failed = [event for event in events if isinstance(event, Failed)]
    if not series:
        raise LoadError(why_nothing_opened(args.paths[0], [one.message for one in failed], skipped))
    if args.json:
        report = {
            "series": [_as_json(one) for one in series],
            "skipped": [asdict(one) for one in skipped],
            "failed": [asdict(one) for one in failed],
        }
        print(json.dumps(report, indent=2, default=str))
        return 0
    lines = [line for one in series for line in _describe(one)]
    lines += [f"Skipped {one.name}: {one.reason}" for one in skipped]
    lines += [f"Failed {one.message}" for one in failed]
    for line in lines:
        # A file's text must not steer the terminal.
        print("".join(letter if letter.isprintable() else " " for letter in line))
    return 0


def _with_progress(events: Iterator[ScanEvent]) -> Iterator[ScanEvent]:
    for event in events:
        yield event
        if isinstance(event, Progress) and event.total >= _FILES_WORTH_A_BAR:
            from tqdm import tqdm

            with tqdm(total=event.total, unit="file", leave=False, disable=None) as bar:
                for later in events:
                    if isinstance(later, Progress):
                        bar.total = later.total
                        bar.update(later.done - bar.n)
                    yield later


def _calibrations(series: Series) -> Counter[Calibration]:
    return Counter(map(series.calibration, range(len(series))))


def _describe(series: Series) -> Iterator[str]:
    frames = f"{len(series)} frame{'s' if len(series) > 1 else ''}"
    if times := series.frame_times_ms:
        frames += f" at {1000 * len(times) / sum(times):.3g} a second"
    yield ", ".join(filter(None, [f"{series.modality} {series.kind}".strip(), frames, series.description]))
    who = [series.patient.display_name, series.patient.id, series.study.date]
    yield f"  patient      {'; '.join(map(str, filter(None, who))) or 'not stated'}"
    yield f"  first file   {series.refs[0].source.location}"
    scales = Counter(str(calibration) for calibration in _calibrations(series).elements())
    for scale, count in scales.most_common(_SCALES_SHOWN):
        yield f"  calibration  {scale}" + (f" on {count} of the frames" if len(scales) > 1 else "")
    if len(scales) > _SCALES_SHOWN:
        yield f"  calibration  {len(scales) - _SCALES_SHOWN} more: see --json"
    yield from (f"  note         {note}" for note in series.notes)


def _as_json(series: Series) -> dict[str, object]:
    return {
        "modality": series.modality,
        "kind": series.kind,
        "frames": len(series),
        "description": series.description,
        "uid": series.uid,
        "patient": asdict(series.patient),
        "study": asdict(series.study),
        "first_file": series.refs[0].source.location,
        "frame_times_ms": series.frame_times_ms,
        "calibration": [asdict(scale) | {"frames": count} for scale, count in _calibrations(series).items()],
        "notes": series.notes,
    }
