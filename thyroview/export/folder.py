"""Export series into a folder. Files are named by number, since a source's name may be the patient's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from thyroview.analysis.request import Progress, ignore_progress
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.figure import MAX_TILES, board_figure, shareable_tiles
from thyroview.export.files import ExportError, frame_stem, write_file
from thyroview.export.formats import Format
from thyroview.export.labelme import labelme_bytes
from thyroview.export.measurements import measurements_csv
from thyroview.export.screenshot import Style, encode_picture, shareable_picture
from thyroview.export.video import write_video
from thyroview.imaging.series import SeriesKind

Files = Iterator[tuple[str, bytes]]


@dataclass(frozen=True, eq=False)
class _Part:
    annotated: AnnotatedSeries
    stem: str
    indices: Sequence[int]


def export_to_folder(
    studies: Sequence[AnnotatedSeries],
    kind: Format,
    folder: Path,
    all_frames: bool = False,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write any format but the report's, and return the files.

    Formats with a file a frame take the marked frames, or all where none is marked.
    """
    everything = all_frames or not any(annotated.marked for annotated in studies)
    parts = [
        _Part(annotated, f"series-{number}", range(len(annotated.series)) if everything else annotated.marked)
        for number, annotated in enumerate(studies, 1)
    ]
    if kind is Format.CSV:
        return [write_file(folder / "findings.csv", measurements_csv(studies))]
    if kind is Format.FIGURE:
        return _figures(parts, folder)
    if kind is Format.MP4:
        return _videos(parts, folder, progress)
    paths, total = list[Path](), sum(len(part.indices) for part in parts)
    for part in parts:
        for name, content in _WRITERS[kind](part):
            paths.append(write_file(folder / name, content))
            progress(min(len(paths), total), total)
    if not paths:
        raise ExportError(f"Nothing is outlined on these images, so there is nothing to write as {kind}.")
    return paths


def _figures(parts: Sequence[_Part], folder: Path) -> list[Path]:
    """A cine or a volume gives only its key images and each nodule's largest section."""
    frames, paths = [(part.annotated, index) for part in parts for index in part.annotated.telling], []
    frames = frames or [(part.annotated, len(part.annotated.series) // 2) for part in parts]
    for start in range(0, len(frames), MAX_TILES):
        chosen = [(annotated.series, annotated[index]) for annotated, index in frames[start:][:MAX_TILES]]
        figure = board_figure(shareable_tiles(chosen), Style())
        paths.append(write_file(folder / "figure.png", encode_picture(figure, ".png")))
    return paths


def _videos(parts: Sequence[_Part], folder: Path, progress: Progress) -> list[Path]:
    clips = [part for part in parts if part.annotated.series.kind is not SeriesKind.STILLS]
    if not clips:
        raise ExportError("There is no cine or volume here to make a video of.")
    return [write_video(part.annotated, folder / f"{part.stem}.mp4", Style(), progress) for part in clips]


def _pictures(part: _Part) -> Files:
    for index in part.indices:
        picture = shareable_picture(part.annotated[index], Style())
        yield f"{frame_stem(part.stem, index)}.png", encode_picture(picture, ".png")


def _labelme(part: _Part) -> Files:
    for index in part.indices:
        stem = frame_stem(part.stem, index)
        yield f"{stem}.json", labelme_bytes(part.annotated, index, stem)


def _nifti(part: _Part) -> Files:
    from thyroview.export.nifti import nifti_files

    return nifti_files(part.annotated, part.stem)


def _dicom(kind: Format) -> Callable[[_Part], Files]:
    def files(part: _Part) -> Files:
        from thyroview.export.dicom.objects import dicom_objects
        from thyroview.export.dicom.sources import dicom_bytes

        for number, dataset in enumerate(dicom_objects(part.annotated, kind, part.indices), 1):
            yield f"{part.stem}-{_name(dataset, kind)}-{number}.dcm", dicom_bytes(dataset)

    return files


def _name(dataset: Dataset, kind: Format) -> str:
    return kind if kind is Format.SC or dataset.Modality == kind.name else "unmarked-image"


_WRITERS: dict[Format, Callable[[_Part], Files]] = {
    Format.PNG: _pictures,
    Format.LABELME: _labelme,
    Format.NIFTI: _nifti,
    **{kind: _dicom(kind) for kind in (Format.SC, Format.SEG, Format.SR)},
}
