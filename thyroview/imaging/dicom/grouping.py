"""From DICOM files in any order to the series that a reader expects."""

import datetime
import itertools
import statistics
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from thyroview.imaging.dicom.file import DicomFile
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.source import FrameRef

_SAME_PLACE_MM = 0.01
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _Slice:
    file: DicomFile
    number: int
    plane: Plane
    position: float

    @property
    def phase(self) -> tuple[bytes, ...]:
        return self.file.details(self.number).phase


def group(files: Iterable[DicomFile]) -> tuple[list[Series], list[DicomFile]]:
    """Return the series, in reading order, and the files left out as copies of others."""
    copies: list[DicomFile] = []
    series: list[Series] = []
    for same_series in _split(files, _series_identity):
        distinct = _distinct(same_series, lambda file: file.instance_uid, _same_file)
        distinct.sort(key=lambda file: file.instance_number)
        made = _series_of(distinct)
        used = {id(ref.source) for one in made for ref in one.refs}
        copies += [file for file in same_series if id(file) not in used]
        series += made
    series.sort(key=_reading_order)
    return series, copies


def _split(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _distinct(
    items: list[_Item], cheap: Callable[[_Item], Hashable], costly: Callable[[_Item], Hashable]
) -> list[_Item]:
    """Keep the first of the items that agree in both keys, asking the costly one only where needed."""
    kept = {
        id(same[0])
        for alike in _split(items, cheap)
        for same in (_split(alike, costly) if len(alike) > 1 else [alike])
    }
    return [item for item in items if id(item) in kept]


def _series_identity(file: DicomFile) -> Hashable:
    # Anonymisers blank or reuse UIDs, so the patient counts too, and the folder where there is no UID.
    folder = "" if file.series_uid else file.location.folder
    patient = file.patient
    who = patient.id, patient.name, patient.birth_date
    return who, file.study.uid, file.series_uid, file.modality, folder, _is_localizer(file)


def _is_localizer(file: DicomFile) -> bool:
    return "LOCALIZER" in file.acquisition.image_type


def _content(file: DicomFile, number: int) -> Hashable:
    try:
        return file.content(number), file.details(number).rescale
    except (ValueError, OSError):
        return id(file), number  # Unreadable, so nobody's copy. Showing it will say why.


def _same_file(file: DicomFile) -> Hashable:
    numbers = range(file.whole_frames)
    return file.plane(0), file.calibration(0), tuple(_content(file, number) for number in numbers)


def _series_of(files: list[DicomFile]) -> list[Series]:
    series, stills, slices = [], [], []
    for file in files:
        planes = [file.plane(number) for number in range(file.frame_count)]
        if all(planes) and not _is_localizer(file):
            slices += [_Slice(file, n, plane, plane.position_mm) for n, plane in enumerate(planes) if plane]
        elif file.frame_count == 1:
            stills.append(file)
        else:
            kind = SeriesKind.CINE if file.frame_times_ms or file.modality == "US" else SeriesKind.STILLS
            refs = [FrameRef(file, number) for number in range(file.frame_count)]
            series.append(replace(_series(refs, kind), frame_times_ms=file.frame_times_ms))
    for stack in _stacks(slices):
        phases = _phases(_without_repeats(stack))
        for index, phase in enumerate(phases, 1):
            if len(phase) == 1 and phase[0].file.frame_count == 1:
                stills.append(phase[0].file)
                continue
            volume = _volume(phase)
            name = f"{volume.description} (phase {index} of {len(phases)})".strip()
            series.append(replace(volume, description=name) if len(phases) > 1 else volume)
    if stills:
        stills.sort(key=lambda file: file.instance_number)
        series.append(_series([FrameRef(file, 0) for file in stills], SeriesKind.STILLS))
    return series


def _stacks(slices: list[_Slice]) -> list[list[_Slice]]:
    """Split by size, spacing and direction, allowing for rounding in the header."""
    stacks: dict[tuple[float, ...], list[_Slice]] = {}
    for one in slices:
        layout, plane = one.file.layout, one.plane
        size = layout.rows, layout.columns, layout.samples
        shape: tuple[float, ...] = (*size, *plane.spacing_mm, *plane.x_axis, *plane.y_axis)
        if shape not in stacks:
            near = (
                known for known in stacks if all(abs(a - b) < 1e-3 for a, b in zip(known, shape, strict=True))
            )
            shape = next(near, shape)
        stacks.setdefault(shape, []).append(one)
    return list(stacks.values())


def _places(slices: list[_Slice]) -> list[list[_Slice]]:
    """Gather the slices at each position, lowest first, each gathering in the order given."""
    order = {id(one): index for index, one in enumerate(slices)}
    places: list[list[_Slice]] = []
    for one in sorted(slices, key=lambda one: one.position):
        if not places or one.position - places[-1][0].position > _SAME_PLACE_MM:
            places.append([])
        places[-1].append(one)
    return [sorted(place, key=lambda one: order[id(one)]) for place in places]


def _without_repeats(slices: list[_Slice]) -> list[_Slice]:
    """Drop a slice sent twice under different UIDs."""
    place_of = {id(one): index for index, place in enumerate(_places(slices)) for one in place}
    return _distinct(
        slices, lambda one: (place_of[id(one)], one.phase[:-1]), lambda one: _content(one.file, one.number)
    )


def _phases(slices: list[_Slice]) -> list[list[_Slice]]:
    """Split passes over the same part of the body, such as two contrast phases under one series UID."""
    places = _places(slices)
    passes = max(map(len, places))
    if passes == 1 and slices[0].file.modality != "CT":
        return [slices]  # MR interleaves the slices of one volume.
    for values in zip(*(one.phase for one in slices), strict=True):
        parts = [
            [one for one, _ in part] for part in _split(zip(slices, values, strict=True), lambda p: p[1])
        ]
        # Step-and-shoot scans number each step anew, but their steps do not cover one another.
        starts, ends = zip(
            *((min(p), max(p)) for p in ([one.position for one in part] for part in parts)), strict=True
        )
        if len(parts) > 1 and max(starts) + _SAME_PLACE_MM < min(ends):
            return [phase for part in parts for phase in _phases(part)]
    if passes == 1:
        return [slices]
    sweeps = _sweeps(slices)
    if len(sweeps) == passes and min(map(len, sweeps)) > 1:
        return sweeps
    return [[place[turn] for place in places if turn < len(place)] for turn in range(passes)]


def _sweeps(slices: list[_Slice]) -> list[list[_Slice]]:
    """Cut slices, in the order they were numbered, wherever the table stops or turns back."""
    sweeps = [[slices[0]]]
    for one in slices[1:]:
        sweep = sweeps[-1]
        step, so_far = one.position - sweep[-1].position, sweep[-1].position - sweep[0].position
        if abs(step) <= _SAME_PLACE_MM or step * so_far < 0:
            sweeps.append([one])
        else:
            sweep.append(one)
    return sweeps


def _volume(slices: list[_Slice]) -> Series:
    ordered = sorted(slices, key=lambda one: one.position)
    series = _series([FrameRef(one.file, one.number) for one in ordered], SeriesKind.VOLUME)
    gaps = [b.position - a.position for a, b in itertools.pairwise(ordered)]
    if not gaps:
        return replace(series, kind=SeriesKind.STILLS)
    usual = statistics.median_low(gaps)
    wide = [gap / usual for gap in gaps if gap > 1.5 * usual]
    notes = list(series.notes)
    if wide and all(abs(steps - round(steps)) < 0.05 for steps in wide):
        missing = sum(round(steps) - 1 for steps in wide)
        notes.append(f"{missing} {'slice is' if missing == 1 else 'slices are'} missing.")
    elif max(gaps) - min(gaps) > 0.05 * usual:
        notes.append(f"Slices are unevenly spaced, {min(gaps):.3g} to {max(gaps):.3g} mm apart.")
    return replace(series, notes=tuple(notes))


def _series(refs: list[FrameRef], kind: SeriesKind) -> Series:
    files = [ref.source for ref in refs if isinstance(ref.source, DicomFile)]
    first = files[0]
    notes = tuple(note for file in dict.fromkeys(files) for note in file.notes)
    description = first.description
    if _is_localizer(first):
        description = f"{description} (localizer)" if description else "Localizer"
    return Series(
        tuple(refs),
        first.modality,
        kind,
        first.patient,
        first.study,
        description,
        first.series_uid,
        first.series_number,
        notes=notes,
    )


def _reading_order(series: Series) -> tuple[object, ...]:
    """By patient; the latest study first; then as numbered, with volumes first and localizers last."""
    first = series.refs[0].source
    assert isinstance(first, DicomFile)
    day = (series.study.date or datetime.date.min).toordinal()
    study = series.patient.name, series.patient.id, -day, series.study.uid
    place = _is_localizer(first), series.number or 0, series.uid, series.kind is not SeriesKind.VOLUME
    return *study, *place, 0 if series.kind is SeriesKind.VOLUME else first.instance_number
