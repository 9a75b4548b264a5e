"""Small in-memory studies, and findings to put on them."""

import datetime
from dataclasses import replace

import numpy as np

from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.findings.exam import Nodule
from thyroview.findings.marks import Plane
from thyroview.findings.worksheet import Composition, Echogenicity, Margin, Shape, Worksheet
from thyroview.geometry import Box, ellipse_points
from thyroview.imaging import plane
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.imaging.study import Patient, Study

PATIENT = Patient("SIM-1", "SIMULATED^One", datetime.date(1970, 5, 1), "F")
TODAY, LAST_YEAR = datetime.date(2026, 1, 15), datetime.date(2025, 1, 10)
PLAIN = Worksheet(Composition.SOLID, Echogenicity.ISOECHOIC, Shape.WIDER, Margin.SMOOTH, frozenset())
"""Solid and isoechoic with nothing suspicious: 3 ACR points."""


def speckle(seed, shape=(300, 400)):
    return np.random.default_rng(seed).integers(30, 200, shape, dtype=np.uint8)


def study(seed=0, frames=2, patient=PATIENT, date=TODAY, spacing=0.1):
    images = [Frame.from_array(speckle([seed, n]), spacing_mm=spacing) for n in range(frames)]
    return Series.from_frames(images, patient=patient, study=Study(f"1.2.{seed}", date))


def picture(seed=0):
    return Series.from_frames([Frame.from_array(speckle([seed, 99]))])


def ct(positions, values=None, shear=0.0, spacing=(0.5, 0.5), patient=PATIENT):
    """Axial slices at `positions` in mm, each filled with its value in HU."""
    frames = [
        Frame.from_array(
            np.full((96, 96), value, np.int16), "CT", plane=plane.Plane((0.0, shear * z, float(z)), spacing)
        )
        for z, value in zip(positions, values or [60] * len(positions), strict=True)
    ]
    return Series.from_frames(frames, patient=patient, study=Study("1.2.900", TODAY))


def oval(width, height, x=200, y=150):
    """An ellipse, in pixels."""
    return ellipse_points(Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def finding(score=0.9, plugin="first", **fields):
    stamp = Stamp(plugin, f"Model {plugin}", ("benign", "malignant"), True, "A test model.")
    return Finding(score, "malignant", Band.HIGH, stamp, **fields)


def set_fields(casebook, record, **values):
    casebook.change(type(record), record.id, lambda stored: replace(stored, **values), "Edit")


def measured_nodule(casebook, series, sizes=(14, 10, 16), **fields):
    """Outline a nodule of these millimetres on the first two frames of a `study`."""
    long, short, length = (size * 10 for size in sizes)
    across = casebook.add_outline(series, series[0], oval(long, short))
    casebook.assign(series, across.id, across.nodule_id, Plane.TRANSVERSE)
    along = casebook.add_outline(series, series[1], oval(length, min(short, length)))
    casebook.assign(series, along.id, across.nodule_id, Plane.SAGITTAL)
    set_fields(casebook, casebook.nodule(across.nodule_id), **fields)
    return casebook.current(Nodule, across.nodule_id)
