"""Reads files in the background, and keeps the workspace's list of open series."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from thyroview.errors import ThyroViewError
from thyroview.findings.casefile import SUFFIX as CASE_SUFFIX
from thyroview.imaging.loading import Failed, Preview, Progress, ScanEvent, Skipped, scan, why_nothing_opened
from thyroview.imaging.series import Series
from thyroview.ui.background import Background
from thyroview.ui.widgets import counted
from thyroview.ui.workspace import Level, Workspace

_RELIST_MS = 50


@dataclass(eq=False)
class _Opening:
    paths: list[Path]
    modality: str | None = None
    show: bool = True
    cancelled: threading.Event = field(default_factory=threading.Event)
    preview: Series | None = None
    series: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


class Opener(QObject):
    progressed = Signal(int, int)
    idle = Signal()
    opened = Signal(list)
    """These paths held at least one image."""
    replaced = Signal(object, object)
    """The first series gave way to the second, or was closed if that is None."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._background = Background(self, "open")
        self._openings: list[_Opening] = []
        self._by_key: dict[str, Series] = {}
        self._relist = QTimer(self, singleShot=True, interval=_RELIST_MS)
        self._relist.timeout.connect(workspace.opened_changed)

    @property
    def busy(self) -> bool:
        return bool(self._openings)

    def open(self, paths: list[Path], modality: str | None = None) -> None:
        """`modality` says what plain pictures are."""
        if paths:
            self._begin(_Opening(paths, modality), lambda: paths)

    def open_made(self, make: Callable[[], Iterable[Path]], *, show: bool = True) -> None:
        """Open the files that `make` writes in the background. They stay out of the recent list."""
        self._begin(_Opening([], show=show), make)

    def adopt(self, series: Series) -> None:
        """List a series that was read elsewhere, such as the prior of a follow-up."""
        self._workspace.opened.append(series)
        self._by_key[series.key] = series
        self._workspace.opened_changed.emit()

    def cancel(self) -> None:
        for opening in self._openings:
            opening.cancelled.set()

    def replace(self, changes: dict[Series, Series | None]) -> None:
        """Put other series in the places of open ones; None closes one."""
        kept = (changes.get(series, series) for series in self._workspace.opened)
        self._workspace.opened[:] = dict.fromkeys(series for series in kept if series is not None)
        self._by_key = {
            key: now for key, series in self._by_key.items() if (now := changes.get(series, series))
        }
        self._workspace.previews.difference_update(changes)
        for old, new in changes.items():
            self.replaced.emit(old, new)
        self._workspace.opened_changed.emit()

    def close(self) -> None:
        self.cancel()
        self._relist.stop()
        self._background.close()

    def _begin(self, opening: _Opening, make: Callable[[], Iterable[Path]]) -> None:
        self._openings.append(opening)
        self.progressed.emit(0, 0)
        self._background.submit(lambda: self._read(opening, make), lambda _: self._finish(opening))

    def _read(self, opening: _Opening, make: Callable[[], Iterable[Path]]) -> None:
        """Runs in the background, as does all reading of keys."""
        preview_key = ""
        try:
            for event in scan(make(), opening.modality, opening.cancelled.is_set):
                try:
                    if isinstance(event, Preview):
                        preview_key = event.series.frame_key(0)
                    if isinstance(event, Series):
                        grown = bool(preview_key) and event.index_of(preview_key) is not None
                        self._background.post(self._add, opening, event, event.key, grown)
                    else:
                        self._background.post(self._note, opening, event)
                except ThyroViewError as error:
                    opening.failed.append(str(error))
        except (ThyroViewError, OSError) as error:
            opening.failed.append(str(error))
        except BaseException:
            self._background.post(self._finish, opening)
            raise

    def _note(self, opening: _Opening, event: ScanEvent) -> None:
        if opening.cancelled.is_set():
            return
        match event:
            case Preview(series) if opening.show:
                opening.preview = series
                self._workspace.previews.add(series)
                self._workspace.opened.append(series)
                self._workspace.show(series)
                self._relist.start()
            case Progress(done, total):
                self.progressed.emit(done, total)
            case Skipped():
                opening.skipped.append(event)
            case Failed(_, message):
                opening.failed.append(message)

    def _add(self, opening: _Opening, series: Series, key: str, holds_preview: bool) -> None:
        if opening.cancelled.is_set():
            return
        series = self._recognised(series)
        # Opened again, perhaps from another place: the new one knows where its files are now.
        older = [self._by_key[key]] if key in self._by_key else []
        first = opening.show and opening.preview is None and not opening.series
        if holds_preview and opening.preview is not None:
            older.append(opening.preview)
            opening.preview = None
        opening.series += 1
        self._workspace.opened.append(series)
        self._by_key[key] = series
        if older:
            self.replace(dict.fromkeys(older, series))
        elif not self._relist.isActive():
            self._relist.start()
        if first:
            self._workspace.show(series)

    def _recognised(self, series: Series) -> Series:
        """Tell the casebook of a series, and give plain pictures the modality that they were marked under."""
        casebook = self._workspace.casebook
        try:
            casebook.seen(series)
            known = next(iter(casebook.images(series).values()), None)
        except ThyroViewError as error:
            self._workspace.notify(str(error), Level.ERROR)
            return series
        changed = known and series.is_plain_picture and known.modality != series.modality
        return series.with_modality(known.modality) if known and changed else series

    def _finish(self, opening: _Opening) -> None:
        self._openings.remove(opening)
        if opening.preview is not None:
            # One file of a series that never arrived whole must not pass for the series.
            self.replace({opening.preview: None})
        self._workspace.opened_changed.emit()
        if not self.busy:
            self.idle.emit()
        if not opening.cancelled.is_set():
            self._report(opening)
            if opening.series and opening.paths:
                self.opened.emit(opening.paths)

    def _report(self, opening: _Opening) -> None:
        skipped = [f"{each.name}: {each.reason}" for each in opening.skipped]
        lines = [f"Not opened: {line}" for line in opening.failed] + [f"Skipped: {line}" for line in skipped]
        details = "\n".join(lines) if len(lines) > 1 else ""
        if opening.failed:
            more = len(opening.failed) - 1
            text = opening.failed[0] + (f"\n{counted(more, 'more file')} did not open." if more else "")
            self._workspace.notify(text, Level.ERROR, details)
        elif not opening.series:
            cause = why_nothing_opened(", ".join(path.name for path in opening.paths), [], opening.skipped)
            self._workspace.notify(f"Nothing to show. {cause}", Level.WARNING, details)
        elif skipped and not all(path.suffix == CASE_SUFFIX for path in opening.paths):
            text = f"Skipped {skipped[0] if len(skipped) == 1 else counted(len(skipped), 'file')}"
            self._workspace.notify(text, Level.INFO, details)
