"""From paths to series: `load` for scripts, and `scan` for whoever wants to show things as they are found."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from thyroview.errors import LoadError
from thyroview.imaging.formats import HEAD_BYTES, SUFFIXES, Format, format_of
from thyroview.imaging.location import Location, cause_of
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.source import FrameRef, NotAnImage, Source
from thyroview.imaging.walking import Walk, natural_key

if TYPE_CHECKING:
    from thyroview.imaging.dicom.file import DicomFile

PathLike = str | os.PathLike[str]

_VOLUME_SUFFIXES = {Format.NIFTI: ".nii", Format.NIFTI_GZIP: ".nii.gz", Format.NRRD: ".nrrd"}
_SEGMENTATION_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")
_FILES_PER_PROGRESS = 25


@dataclass(frozen=True)
class Preview:
    """The first file that opened, to show at once. A later Series holds its frames under the same keys."""

    series: Series


@dataclass(frozen=True)
class Progress:
    """How many of the files found so far have been read."""

    done: int
    total: int


@dataclass(frozen=True)
class Skipped:
    """A file that holds no image, or repeats one. Not an error."""

    name: str
    reason: str


@dataclass(frozen=True)
class Failed:
    """A file that should have opened. `message` names it and the cause."""

    name: str
    message: str


ScanEvent = Series | Preview | Progress | Skipped | Failed


def load(path: PathLike, modality: str | None = None) -> list[Series]:
    """Return the series in a folder, a ZIP, a DICOMDIR or one file. Their frames decode on demand.

    `modality` is for files that state none: pictures and clips are otherwise ultrasound, and NIfTI and NRRD
    are CT. Files that do not open are left out; `scan` reports them.

    Raises:
        LoadError: Nothing opens.
    """
    events = list(scan([path], modality, preview=False))
    series = [event for event in events if isinstance(event, Series)]
    failures = [event.message for event in events if isinstance(event, Failed)]
    for one in series:
        for index in dict.fromkeys([0, len(one) // 2, len(one) - 1]):
            try:
                one[index]
            except LoadError as error:
                failures.append(str(error))
            else:
                return series
    raise LoadError(why_nothing_opened(path, failures, [e for e in events if isinstance(e, Skipped)]))


def why_nothing_opened(path: PathLike, failures: list[str], skipped: list[Skipped]) -> str:
    """Return one line that names a file and the cause."""
    if failures:
        return failures[0] + (f" (and {len(failures) - 1} more)" if len(failures) > 1 else "")
    if len(skipped) == 1:
        return f"{skipped[0].name}: {skipped[0].reason}"
    return f"{path}: none of its {len(skipped)} files is an image" if skipped else f"{path}: it is empty"


def scan(
    paths: Iterable[PathLike],
    modality: str | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    *,
    preview: bool = True,
) -> Iterator[ScanEvent]:
    """Yield a preview, then progress and the files left out, and last every series in reading order.

    Only headers are read, but for the preview's first frame. No bad file raises: it is yielded as Failed.
    """
    finder = _Finder([Path(path).absolute() for path in paths], modality.upper() if modality else None)
    for done, item in enumerate(finder.walk, 1):
        if cancelled():
            return
        try:
            source = finder.read(item)
        except NotAnImage as reason:
            yield Skipped(str(item), str(reason))
        except Exception as error:  # Parsers raise every kind on damaged input.
            yield Failed(str(item), f"{item}: {cause_of(error)}")
        else:
            if preview and source and (first := finder.preview(source)):
                preview = False
                yield Preview(first)
        if done % _FILES_PER_PROGRESS == 0:
            yield Progress(done, finder.walk.found)
    yield from finder.results()


class _Finder:
    """Reads the headers of a walk's files, and gathers them into series."""

    def __init__(self, paths: list[Path], modality: str | None) -> None:
        self.walk = Walk(paths)
        self._named = set(paths)
        self._modality = modality
        self._dicom: list[DicomFile] = []
        self._plain: list[Source] = []

    def read(self, item: Path | Location) -> Source | None:
        """Return an image file, or None for something that only leads to more files."""
        if isinstance(item, Path):
            status = item.stat()
            if stat.S_ISDIR(status.st_mode):
                self.walk.enter_folder(item)
                return None
            if not stat.S_ISREG(status.st_mode):
                raise NotAnImage("not a regular file")
            item = Location(item, status.st_size, status.st_mtime_ns)
        with item.open(skim=True) as stream:
            found = format_of(stream.read(HEAD_BYTES))
            stream.seek(0)
            if found in (Format.DICOM, Format.HEADERLESS_DICOM):
                return self._read_dicom(item, stream, found)
            if found is Format.ZIP:
                self.walk.enter_zip(item)
                return None
            self._plain.append(_read_plain(item, stream, found))
            return self._plain[-1]

    def preview(self, source: Source) -> Series | None:
        """Return the newest file as a series of its own, if its first frame decodes."""
        if self._dicom and source is self._dicom[-1]:
            from thyroview.imaging.dicom.grouping import group

            series = group(self._dicom[-1:])[0][0]
        else:
            series = self._plain_series([source])
        try:
            series[0]
        except LoadError:
            return None
        return series

    def results(self) -> Iterator[Series | Skipped]:
        """Yield every series: DICOM first, then one for each clip, volume and folder of pictures."""
        if self._dicom:
            from thyroview.imaging.dicom.grouping import group

            series, copies = group(self._dicom)
            yield from (Skipped(str(copy.location), "a copy of another image") for copy in copies)
            yield from series
        groups: dict[object, list[Source]] = {}
        for source in sorted(self._plain, key=lambda source: natural_key(str(source.location))):
            is_picture = source.frame_count == 1 and not source.reads_in_order
            groups.setdefault(
                source.location.folder if is_picture and source.location else source, []
            ).append(source)
        yield from map(self._plain_series, groups.values())

    def _read_dicom(self, location: Location, stream: IO[bytes], found: Format) -> Source | None:
        from thyroview.imaging.dicom.directory import referenced_files
        from thyroview.imaging.dicom.file import DicomFile
        from thyroview.imaging.dicom.header import parse

        parsed = parse(stream)
        if found is Format.HEADERLESS_DICOM and len(parsed.header.elements) < 4:
            raise _unknown(location)
        is_named = location.archive is None and location.path in self._named
        if "DirectoryRecordSequence" in parsed.header:
            if not is_named:
                raise NotAnImage("a DICOMDIR index")
            if parsed.is_cut:
                raise ValueError("the index is cut short; open its folder instead")
            self._named.remove(location.path)
            files = dict.fromkeys(referenced_files(parsed.header, location.path.parent))
            self.walk.add([(str(path), path) for path in files])
            return None
        file = DicomFile(location, stream, parsed)
        if file.sop_class in _SEGMENTATION_CLASSES and not is_named:
            raise NotAnImage("a DICOM segmentation, which can be imported onto its images")
        self._dicom.append(file)
        return file

    def _plain_series(self, sources: list[Source]) -> Series:
        first = sources[0]
        assert first.location is not None
        kind = SeriesKind.CINE if first.frame_times_ms else SeriesKind.STILLS
        if first.frame_count > 1 and first.plane(0):
            kind = SeriesKind.VOLUME
        return Series(
            tuple(FrameRef(source, number) for source in sources for number in range(source.frame_count)),
            self._modality or ("CT" if first.plane(0) else "US"),
            kind,
            description=first.location.name if len(sources) == 1 else Path(first.location.folder).name,
            frame_times_ms=first.frame_times_ms,
            notes=first.notes,
        )


def _read_plain(location: Location, stream: IO[bytes], found: Format | None) -> Source:
    if found is Format.PICTURE:
        from thyroview.imaging.pictures import PictureFile

        return PictureFile(location, stream)
    if found is Format.VIDEO:
        from thyroview.imaging.video import VideoFile

        return VideoFile(location)
    if found in _VOLUME_SUFFIXES:
        from thyroview.imaging.volume_files import VolumeFile

        return VolumeFile(location, _VOLUME_SUFFIXES[found])
    raise _unknown(location)


def _unknown(location: Location) -> Exception:
    """A file named as an image has failed; any other is a stray, as are the "._" twins that macOS writes."""
    name = location.name.lower()
    if name.endswith(SUFFIXES) and not name.startswith("._"):
        return ValueError(
            "it is damaged, or not what its name says" if location.size else "the file is empty"
        )
    return NotAnImage("not an image in a supported format")
