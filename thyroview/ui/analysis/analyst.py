"""Decides what to ask the plugins and when, and files their answers in the casebook.

Every task carries the series, frame and outline that it was asked about, so its answer is stored there
whatever the window shows by then.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING
from weakref import WeakSet

from PySide6.QtCore import QObject, QTimer, Signal

from thyroview import geometry
from thyroview.analysis.jobs import Job, WarmUp
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.result import Result
from thyroview.errors import ThyroViewError
from thyroview.findings.marks import Form, Outline
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.ui.analysis import wording
from thyroview.ui.analysis.requests import CANCELLED, Requests, Task
from thyroview.ui.background import Background
from thyroview.ui.commands import guarded
from thyroview.ui.preferences import WindowSettings, remember, remembered
from thyroview.ui.viewport.events import OutlineDrawn, OutlineWanted
from thyroview.ui.workspace import Level, Workspace

if TYPE_CHECKING:
    from thyroview.ui.analysis.library import Library, Offer

_REMARKS_KEPT = 4096


class Analyst(QObject):
    changed = Signal()
    """A task began or ended, or there is something new to remark."""
    library_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._casebook = workspace.casebook
        self._background = Background(self, "plugins")
        self.requests = Requests(self)
        self.library: Library | None = None
        self.settings = remembered(workspace, AnalysisSettings)
        self.proposing = remembered(workspace, WindowSettings).propose
        self._remarks: dict[object, str] = {}
        self._warm: set[str] = set()
        self._waiting: list[Callable[[], object]] = []
        self._unasked_frames: WeakSet[Task] = WeakSet()
        self._unasked_sweeps: WeakSet[Task] = WeakSet()
        self._look_soon = QTimer(self, singleShot=True, interval=0)
        self._look_soon.timeout.connect(self._look_unasked)
        self.requests.changed.connect(self.changed)
        self.requests.changed.connect(self._look_soon.start)
        workspace.active_changed.connect(self._look_soon.start)
        workspace.opened_changed.connect(self._drop_closed)

    def read_library(self) -> None:
        """Find the plugins and models, in the background. Nothing is asked before that."""
        self._background.submit(_read_library, self._adopt)

    def close(self) -> None:
        self._look_soon.stop()
        self._background.close()
        self.requests.close()

    def model_for(self, plugin: str) -> str | None:
        return self.settings.models.get(plugin)

    def choose_model(self, plugin: str, folder: str | None) -> None:
        models = {name: path for name, path in self.settings.models.items() if name != plugin}
        self._configure(models=models | ({plugin: folder} if folder else {}))

    def choose_device(self, device: Device) -> None:
        self.requests.restart()
        self._configure(device=device)

    def set_proposing(self, proposing: bool) -> None:
        self.proposing = proposing
        remember(self._workspace, WindowSettings, propose=proposing)
        self._look_soon.start()

    def can_search(self, modality: str) -> bool:
        return any(offer.manifest.outlines for offer in self._offers(modality))

    def is_searching(self, target: Frame | Series) -> bool:
        return self.requests.pending(_subject(target))

    def remark_on(self, target: Frame | Series) -> str:
        """Return what the last search of a frame or series had to say besides its findings."""
        return self._remarks.get(_subject(target), "")

    def is_scoring(self, outline: Outline) -> bool:
        return any(self.requests.pending((outline.id, offer.name)) for offer in self._offers())

    def remark_on_outline(self, outline: Outline) -> str:
        """Return why this outline, as it is now, got no answer, or the plugin's note on the one it got."""
        return self._remarks.get(_shape(outline), "")

    def outline_drawn(self, drawn: OutlineDrawn) -> None:
        if self._ready(partial(self.outline_drawn, drawn)):
            for offer in self._offers(drawn.frame.modality):
                if offer.automatic:
                    self.score(drawn.series, drawn.frame, drawn.outline, offer.name)

    def outline_wanted(self, wanted: OutlineWanted) -> None:
        if self._ready(partial(self.outline_wanted, wanted)):
            plugin = self._finder(wanted.frame.modality).name
            job = Job(wanted.frame, plugin, wanted.box, wanted.point, model=self.model_for(plugin))
            answered = partial(self._file_assisted, wanted, plugin)
            self.requests.submit(job, Task("Outlining", wanted, wanted.series, answered, self._complain))

    def score(self, series: Series, frame: Frame, outline: Outline, plugin: str | None = None) -> None:
        """Ask about a drawn outline, which is never moved; a box is to be outlined as well."""
        if not self._ready(partial(self.score, series, frame, outline, plugin)):
            return
        plugin = plugin or self._finder(frame.modality).name
        box = geometry.bounding_box(outline.points) if outline.form is Form.BOX else None
        contour = None if box else outline.points
        job = Job(frame, plugin, box, contour=contour, model=self.model_for(plugin))
        self._remarks.pop(_shape(outline), None)
        answered, failed = partial(self._file_score, outline), partial(self._fail, _shape(outline))
        self.requests.submit(job, Task("Scoring the outline", (outline.id, plugin), series, answered, failed))

    def search(self, series: Series, frame: Frame | None = None) -> None:
        """Look for nodules on one frame, or through the whole series, because the user asked."""
        if self._ready(partial(self.search, series, frame)):
            self._search(series, frame, self._finder(series.modality), asked=True)

    def _ready(self, retry: Callable[[], object]) -> bool:
        if self.library is None:
            self._waiting.append(retry)
        return self.library is not None

    def _adopt(self, library: Library) -> None:
        known = self.library.broken if self.library else ()
        self.library = library
        for broken in library.broken:
            if broken not in known:
                self._workspace.notify(f"{broken.name} cannot be used: {broken.error}", Level.WARNING)
        self.library_changed.emit()
        self.changed.emit()
        while self._waiting:
            guarded(self._workspace, self._waiting.pop(0))
        self._look_soon.start()

    def _configure(self, **changes: object) -> None:
        remember(self._workspace, AnalysisSettings, **changes)
        self.settings = remembered(self._workspace, AnalysisSettings)
        self._warm.clear()
        self._remarks.clear()
        self._look_soon.start()

    def _offers(self, modality: str | None = None) -> list[Offer]:
        if self.library is None:
            return []
        return list(self.library.offers) if modality is None else self.library.reading(modality)

    def _finder(self, modality: str) -> Offer:
        for offer in self._offers(modality):
            if offer.manifest.outlines:
                return offer
        raise ThyroViewError(f"No installed plugin finds nodules on {modality or 'these'} images.")

    def _look_unasked(self) -> None:
        series, frame = self._workspace.series, self._workspace.frame
        if series is None or frame is None:
            return
        automatic = [offer for offer in self._offers(series.modality) if offer.automatic]
        for offer in automatic:
            if offer.name not in self._warm:
                self._warm.add(offer.name)
                task = Task("Loading the model", offer.name, None, lambda _: None, self._complain)
                self.requests.submit(WarmUp(offer.name, self.model_for(offer.name)), task)
        finder = next((offer for offer in automatic if offer.manifest.outlines), None)
        sweep = series.kind is SeriesKind.CINE and len(series) > 1
        if finder is None or not self.proposing or (sweep and series in self._workspace.previews):
            return
        subject = _subject(series if sweep else frame)
        if subject in self._remarks or self.requests.pending(subject):
            return
        # What the store knows has been looked at before: a rejected proposal must not come back.
        if self._casebook.images(series) if sweep else self._casebook.on_frame(frame.key).image:
            return
        if sweep:
            shown = [viewport.series for viewport in self._workspace.grid.viewports]
            self.requests.drop(lambda task: task in self._unasked_sweeps and task.series not in shown)
            self._unasked_sweeps.add(self._search(series, None, finder, asked=False))
        elif self._unasked_frames.isdisjoint(self.requests.tasks.values()):  # Scrolling must build no queue.
            self._unasked_frames.add(self._search(series, frame, finder, asked=False))

    def _search(self, series: Series, frame: Frame | None, offer: Offer, *, asked: bool) -> Task:
        target = series if frame is None else frame
        title = "Looking for nodules" + (" in the series" if frame is None else "")
        answered = partial(self._file_search, series, frame, offer.name, asked)
        task = Task(title, _subject(target), series, answered, partial(self._fail, _subject(target)))
        self.requests.submit(Job(target, offer.name, model=self.model_for(offer.name)), task)
        return task

    def _file_search(
        self, series: Series, frame: Frame | None, plugin: str, asked: bool, result: Result
    ) -> None:
        self._remark(_subject(series if frame is None else frame), wording.remark(result))
        if result.declined:
            return
        # What the user did not do is nothing to undo.
        with nullcontext() if asked else self._casebook.edit("Run model", keep=lambda _: None):
            answers = self._casebook.propose(series, plugin, result.findings, frame)
        if asked and result.findings and not answers:
            self._workspace.notify("What the model found here is already outlined.")
        elif answers and frame is None and self._workspace.series is series:
            viewport = self._workspace.grid.active
            untouched = viewport.index == 0 and not viewport.playing
            if (asked or untouched) and not viewport.board.mid_stroke:
                viewport.set_index(answers[0].finding.frame_index)

    def _file_assisted(self, wanted: OutlineWanted, plugin: str, result: Result) -> None:
        found = [finding for finding in result.findings if not finding.whole_frame][:1]
        answers = self._casebook.propose(wanted.series, plugin, found, wanted.frame, keep_others=True)
        shown = self._workspace.frame
        if not found:
            self._workspace.notify(wording.remark(result) or wording.NOTHING_FOUND)
        elif not answers:
            self._workspace.notify("That nodule is already outlined.")
        elif shown is not None and shown.key == wanted.frame.key:
            self._workspace.grid.select_proposal(answers[0].id)

    def _file_score(self, outline: Outline, result: Result) -> None:
        if result.findings:
            self._casebook.attach(outline, result.findings[0])
        self._remark(_shape(outline), result.note if result.findings else wording.no_answer(result))

    def _fail(self, subject: object, message: str) -> None:
        self._remark(subject, message)
        self._complain(message)

    def _complain(self, message: str) -> None:
        if message != CANCELLED:
            self._workspace.notify(message, Level.ERROR)

    def _remark(self, subject: object, text: str) -> None:
        self._remarks[subject] = text
        if len(self._remarks) > _REMARKS_KEPT:
            del self._remarks[next(iter(self._remarks))]
        self.changed.emit()

    def _drop_closed(self) -> None:
        if self.requests.tasks:
            opened = self._workspace.opened
            self.requests.drop(lambda task: task.series is not None and not _among(task.series, opened))


def _read_library() -> Library:
    from thyroview.ui.analysis.library import read_library

    import_module("thyroview.analysis.worker")
    return read_library()


def _among(series: Series, opened: list[Series]) -> bool:
    """Whether a series is open, itself or as the first file of one that has since arrived whole."""
    key = series.frame_key(0)
    return series in opened or any(
        other.modality == series.modality and other.index_of(key) is not None for other in opened
    )


def _subject(target: Frame | Series) -> object:
    return target.key, target.modality


def _shape(outline: Outline) -> object:
    return outline.id, hash(outline.points.tobytes())
