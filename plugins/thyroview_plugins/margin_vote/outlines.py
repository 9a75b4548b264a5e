"""Outlines for data that gives only boxes, model-labelled by `nodule-us`."""

import hashlib
import json
from dataclasses import replace

from tqdm import tqdm

from thyroview.analysis.run import analyze
from thyroview.geometry import as_points, resample
from thyroview.training.data.case import Case, Region
from thyroview.training.data.splits import Split
from thyroview.training.job import TrainingJob

_OUTLINER = "nodule-us"
_POINTS = 64


def outline_boxes(job: TrainingJob, split: Split) -> Split:
    """Return the split with the outliner's answer in each box; where it gives none, the ellipse stays.

    The outlines are kept with the checkpoints, so a resumed run learns from the same ones.
    """
    path = job.checkpoints / "outlines.json"
    known: dict[str, list[list[float]]] = json.loads(path.read_text()) if path.is_file() else {}

    def outlined(case: Case, region: Region) -> Region:
        if region.traced:
            return region
        key = hashlib.sha256(f"{case.name} {[round(side) for side in region.box]}".encode()).hexdigest()[:16]
        if key not in known:
            findings = analyze(case.load(), _OUTLINER, box=region.box).findings
            found = next(
                (finding.contour for finding in findings if finding.contour is not None), region.outline
            )
            known[key] = resample(found, _POINTS).round(1).tolist()
        return replace(region, outline=as_points(known[key]))

    cases = tqdm((*split.fit, *split.tune, *split.test), "outlining", unit="image", mininterval=2, delay=1)
    new = {case: replace(case, regions=tuple(outlined(case, r) for r in case.regions)) for case in cases}
    path.write_text(json.dumps(known, separators=(",", ":")))
    fit, tune, test = (tuple(new[case] for case in part) for part in (split.fit, split.tune, split.test))
    return replace(
        split,
        fit=fit,
        tune=tune,
        test=test,
        fingerprints={made: split.fingerprints[case] for case, made in new.items()},
        sources={made: split.sources[case] for case, made in new.items()},
    )
