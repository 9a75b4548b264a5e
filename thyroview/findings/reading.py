"""The casebook's questions: what is on this frame, in this series, in this exam."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from thyroview.findings.answer import Answer
from thyroview.findings.exam import Exam, Nodule, System
from thyroview.findings.image import Image, exam_of, stands_alone
from thyroview.findings.journal import Journal
from thyroview.findings.marks import Arrow, Mark, Outline, Ruler, Text
from thyroview.findings.sections import by_index
from thyroview.findings.store import FRAME_TABLES, Store
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series


@dataclass(frozen=True, eq=False)
class FrameFindings:
    """Everything stored for one frame, oldest first. `nodules` holds those of its outlines, by id."""

    image: Image | None = None
    outlines: tuple[Outline, ...] = ()
    rulers: tuple[Ruler, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    texts: tuple[Text, ...] = ()
    answers: tuple[Answer, ...] = ()
    nodules: Mapping[str, Nodule] = field(default_factory=dict)

    @property
    def marks(self) -> tuple[Mark, ...]:
        return *self.outlines, *self.rulers, *self.arrows, *self.texts

    @property
    def proposals(self) -> tuple[Answer, ...]:
        """The answers that belong to no outline and await a decision."""
        return tuple(answer for answer in self.answers if not (answer.outline_id or answer.accepted))


_NOTHING = FrameFindings()
_FRAMES_KEPT = 8  # each may hold several megabytes of heatmaps


class Reader(Journal):
    """What a painter asks for on every frame is cached until the next change."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.preferred_system = System.ACR
        """The risk system that a new exam reports in."""
        self._frames: dict[str, FrameFindings] = {}
        self._images: WeakKeyDictionary[Series, dict[int, Image]] = WeakKeyDictionary()
        self._proposals: WeakKeyDictionary[Series, list[Answer]] = WeakKeyDictionary()
        self._solid_answers: dict[str, list[Answer]] = {}

    def on_frame(self, frame_key: str) -> FrameFindings:
        if (found := self._frames.get(frame_key)) is None:
            if len(self._frames) >= _FRAMES_KEPT:
                del self._frames[next(iter(self._frames))]
            found = self._frames[frame_key] = self._read_frame(frame_key)
        return found

    def calibrated(self, frame: Frame) -> Frame:
        """Return the frame with its manual calibration, or the very same frame if it has none."""
        image = self.store.get(Image, frame.key)
        return image.calibrate(frame) if image else frame

    def images(self, series: Series) -> dict[int, Image]:
        """Return the series' frames that the store knows, by index, without decoding any."""
        if series not in self._images or self._open_step:
            labels = json.dumps(list({source.label(number) for source, number in series.refs}))
            rows = self.store.execute(
                "SELECT id FROM images WHERE label IN (SELECT value FROM json_each(?))", labels
            )
            indices = {series.index_of(key): key for (key,) in rows}
            self._images[series] = {
                index: image
                for index, key in indices.items()
                if index is not None and (image := self.store.get(Image, key))
            }
        return self._images[series]

    def marked_frames(self, series: Series) -> list[int]:
        """Return, ascending, the indices of the frames that bear a mark or an answer, or are key images."""
        images = self.images(series)
        query = " UNION ".join(
            f"SELECT frame_key FROM {table} WHERE frame_key IN (SELECT value FROM json_each(?1))"
            for table in FRAME_TABLES
        )
        keys = json.dumps([image.id for image in images.values()])
        marked = {key for (key,) in self.store.execute(query, keys)}
        return sorted(index for index, image in images.items() if image.id in marked or image.key_image)

    def proposals(self, series: Series) -> list[Answer]:
        """Return the series' undecided proposals, with frame indices as this series counts them."""
        if series not in self._proposals:
            indices = {image.id: index for index, image in self.images(series).items()}
            answers = self.store.select(
                Answer,
                "+outline_id IS NULL AND frame_key IN (SELECT value FROM json_each(?))",
                json.dumps(list(indices)),
            )
            self._proposals[series] = [
                _reindexed(answer, series, indices[answer.frame_key])
                for answer in answers
                if not answer.accepted
            ]
        return self._proposals[series]

    def exam(self, series: Series, frame: Frame) -> Exam:
        """Return the frame's exam: as stored, or as its files describe it while nothing is stored."""
        image, described = self.store.get(Image, frame.key), exam_of(series, frame)
        if image is None and not stands_alone(series):
            image = next(iter(self.images(series).values()), None)
        stored = self.store.get(Exam, image.exam_id if image else described.id)
        return stored or replace(described, system=self.preferred_system)

    def nodule(self, nodule_id: str | None) -> Nodule | None:
        return self.store.get(Nodule, nodule_id)

    def nodules(self, exam_id: str) -> list[Nodule]:
        return sorted(self.store.find(Nodule, exam_id=exam_id), key=lambda nodule: nodule.number)

    def mark(self, mark_id: str) -> Mark | None:
        get = self.store.get
        return get(Outline, mark_id) or get(Ruler, mark_id) or get(Arrow, mark_id) or get(Text, mark_id)

    def outlines(self, nodule_id: str) -> list[Outline]:
        """Return a nodule's outlines on all frames, interpolated ones included."""
        return self.store.find(Outline, nodule_id=nodule_id)

    def sections(self, series: Series, nodule_id: str) -> dict[int, Outline]:
        """Return a nodule's outlines in one series, by frame index."""
        return by_index(series, self.outlines(nodule_id))

    def answers(self, nodule_id: str) -> list[Answer]:
        """Return the answers about any of a nodule's outlines, oldest first."""
        return self.store.select(
            Answer, "outline_id IN (SELECT id FROM outlines WHERE nodule_id = ?)", nodule_id
        )

    def solid_answers(self, nodule_id: str) -> list[Answer]:
        """Return the answers about all of a nodule's sections together, without their pictures."""
        if nodule_id not in self._solid_answers:
            self._solid_answers[nodule_id] = [
                replace(
                    answer,
                    finding=replace(
                        answer.finding, heatmap=None, packed_heatmap=None, hot_regions=(), panels=()
                    ),
                )
                for answer in self.answers(nodule_id)
                if len(answer.section_keys) > 1
            ]
        return self._solid_answers[nodule_id]

    def _forget(self) -> None:
        self._solid_answers.clear()
        self._frames.clear()
        self._images.clear()
        self._proposals.clear()

    def _read_frame(self, key: str) -> FrameFindings:
        store = self.store
        if (image := store.get(Image, key)) is None:
            return _NOTHING
        outlines = store.find(Outline, frame_key=key)
        nodules = store.select(Nodule, "id IN (SELECT nodule_id FROM outlines WHERE frame_key = ?)", key)
        return FrameFindings(
            image,
            tuple(outlines),
            tuple(store.find(Ruler, frame_key=key)),
            tuple(store.find(Arrow, frame_key=key)),
            tuple(store.find(Text, frame_key=key)),
            tuple(store.find(Answer, frame_key=key)),
            {nodule.id: nodule for nodule in nodules},
        )


def _reindexed(answer: Answer, series: Series, index: int) -> Answer:
    finding = answer.finding
    moved = {
        old: new for old, key in answer.section_keys.items() if (new := series.index_of(key)) is not None
    }
    return replace(
        answer,
        finding=replace(finding, frame_index=index, sections={moved[i]: finding.sections[i] for i in moved}),
        section_keys={new: answer.section_keys[old] for old, new in moved.items()},
    )
