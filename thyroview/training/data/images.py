"""The images under a folder, opened as the viewer opens them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from thyroview.errors import LoadError
from thyroview.imaging.frame import Frame
from thyroview.imaging.loading import Failed, Skipped, scan
from thyroview.imaging.series import Series, SeriesKind
from thyroview.training.data.case import Case, Region

FRAMES_OF_A_CINE = 8


@dataclass(frozen=True, eq=False)
class Image:
    """One frame of the file at `path`, which is relative to the data set's folder."""

    path: PurePosixPath
    series: Series
    index: int

    @property
    def name(self) -> str:
        number = self.series.frame_number(self.index)
        return f"{self.path}, frame {number}" if number else str(self.path)

    @property
    def patient(self) -> str | None:
        """Whoever the header names; or else the clip or volume itself, which shows one person."""
        if named := self.series.patient.id or self.series.patient.name:
            return patient_name(named)
        return None if self.series.kind is SeriesKind.STILLS else str(self.path)

    def load(self) -> Frame:
        """Decode the frame, and keep nothing."""
        return Series((self.series.refs[self.index],), self.series.modality)[0]

    def case(
        self, label: str | None, regions: Iterable[Region], patient: str | None, held_back: bool
    ) -> Case:
        return Case(self.name, self.load, label, tuple(regions), patient, held_back)


def patient_name(text: str) -> str:
    """Return an identifier in one spelling: spreadsheets drop leading zeros."""
    return " ".join(text.split()).casefold().lstrip("0") or "0"


def stem(path: PurePosixPath) -> PurePosixPath:
    """Return the path in lower case and without its suffix, of which ".nii.gz" is one."""
    return PurePosixPath(str(path).casefold().removesuffix(".gz")).with_suffix("")


def find_images(root: Path, modality: str | None, left_out: list[str]) -> list[Image]:
    """List every frame under `root`, and add what does not open to `left_out`."""
    root = root.absolute()
    entries = sorted(path for path in root.iterdir() if not path.name.startswith((".", "__MACOSX")))
    images = []
    # Folder by folder, so that a file which lies in two classes is seen in both.
    for paths in (
        [path for path in entries if not path.is_dir()],
        *([path] for path in entries if path.is_dir()),
    ):
        for event in scan(paths, modality, preview=False):
            if isinstance(event, Failed):
                left_out.append(event.message)
            elif isinstance(event, Skipped) and "copy" in event.reason:
                left_out.append(f"{event.name}: {event.reason}")
            elif isinstance(event, Series):
                for index, (source, _) in enumerate(event.refs):
                    path = PurePosixPath(Path(str(source.location)).relative_to(root).as_posix())
                    if not any(part.startswith(".") for part in path.parts):
                        images.append(Image(path, event, index))
    return images


def usable(found: Sequence[tuple[Image, Case]], modality: str | None, left_out: list[str]) -> list[Case]:
    """Drop other modalities, most frames of a cine, and any image that is listed under two classes."""
    alike = defaultdict(list)
    for image, case in found:
        series = image.series
        if series.modality != (modality or "US"):
            left_out.append(
                f"{image.path}: it is {series.modality or 'of no modality'}, not {modality or 'US'}"
            )
        elif case.regions or series.kind is not SeriesKind.CINE or _is_sampled(image):
            source, number = series.refs[image.index]
            alike[source.label(number)].append((image, case))
    dropped = set()
    for group in (group for group in alike.values() if len({case.label for _, case in group}) > 1):
        keys = [_key(image) for image, _ in group]
        labels = defaultdict(set)
        for key, (_, case) in zip(keys, group, strict=True):
            labels[key].add(case.label)
        dropped |= {case for key, (_, case) in zip(keys, group, strict=True) if len(labels[key] - {None}) > 1}
    left_out += sorted(f"{case.name}: the same image is listed under another class" for case in dropped)
    kept = [case for group in alike.values() for _, case in group if case not in dropped]
    return sorted(kept, key=lambda case: case.name)


def _is_sampled(image: Image) -> bool:
    step = -(-len(image.series) // FRAMES_OF_A_CINE)
    return image.index % step == step // 2


def _key(image: Image) -> str:
    try:
        return image.series.frame_key(image.index)
    except LoadError:
        return image.name
