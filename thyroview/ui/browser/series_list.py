"""The left-hand list: patients, their studies, and each series with a thumbnail."""

import datetime
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
)
from PySide6.QtGui import QFont, QImage, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from thyroview.errors import ThyroViewError
from thyroview.imaging.series import Series, SeriesKind
from thyroview.render.images import to_qimage
from thyroview.ui.background import Background
from thyroview.ui.theme import colour
from thyroview.ui.widgets import counted, tooltip
from thyroview.ui.workspace import Workspace

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL = QSize(72, 54)
_UNITS = {SeriesKind.STILLS: "image", SeriesKind.CINE: "frame", SeriesKind.VOLUME: "slice"}


@dataclass(frozen=True)
class Entry:
    """A patient (title and detail), a study (detail alone) or a series."""

    title: str
    detail: str
    series: Series | None = None


def entries_of(opened: list[Series]) -> list[Entry]:
    """Patients in the order opened, their studies newest first, and series by number."""
    patients: dict[object, dict[object, list[Series]]] = {}
    for series in opened:
        patient = series.patient
        studies = patients.setdefault((patient.id, patient.name, patient.birth_date), {})
        studies.setdefault((series.study.uid, series.study.date), []).append(series)
    entries = []
    for studies in patients.values():
        dated = sorted(studies.values(), key=lambda s: s[0].study.date or datetime.date.min, reverse=True)
        patient = dated[0][0].patient
        facts = (patient.id, patient.sex, patient.birth_date and f"born {patient.birth_date}")
        entries.append(Entry(patient.display_name or "No patient name", _dotted(*facts)))
        for study in dated:
            if heading := _dotted(study[0].study.date, study[0].study.description):
                entries.append(Entry("", heading))
            for series in sorted(study, key=lambda series: series.number or 0):
                size = _dotted(series.modality, counted(len(series), _UNITS[series.kind]))
                entries.append(Entry(series.description or series.file_name() or "Series", size, series))
    return entries


def _dotted(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def _thumbnail(series: Series) -> QImage:
    try:
        frame = series[len(series) // 2 if series.kind is SeriesKind.VOLUME else 0]
    except ThyroViewError:
        return QImage()  # The viewport gives the cause when the series is shown.
    true_shape = QSize(frame.width, max(1, round(frame.height * frame.pixel_aspect)))
    size = true_shape.scaled(_THUMBNAIL * 2, Qt.AspectRatioMode.KeepAspectRatio)
    return to_qimage(frame.display()).scaled(size, mode=Qt.TransformationMode.SmoothTransformation)


class _Model(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.entries: list[Entry] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.entries)

    def flags(self, index: Index) -> Qt.ItemFlag:
        chosen = index.isValid() and self.entries[index.row()].series is not None
        return super().flags(index) if chosen else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        notes = entry.series.notes if entry.series else ()
        text = "\n".join(filter(None, (entry.title, entry.detail, *notes)))
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return text
        return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "SeriesList") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        entry = self._view.entries[index.row()]
        lines = bool(entry.title) + bool(entry.detail)
        return QSize(0, _THUMBNAIL.height() + 12 if entry.series else 12 * bool(entry.title) + 4 + 18 * lines)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry = self._view.entries[index.row()]
        area = option.rect.adjusted(11, 0, -8, 0)
        painter.save()
        if entry.series is not None:
            self._paint_tile(painter, option, entry.series)
            area.adjust(_THUMBNAIL.width() + 8, 14, 0, 0)
        elif entry.title:
            if index.row():
                painter.fillRect(area.x(), area.y() + 4, area.width(), 1, colour("line"))
            area.adjust(0, 12, 0, 0)
        noted = entry.series is not None and bool(entry.series.notes)
        for text, size, shade in (
            (entry.title, 13, "text"),
            (entry.detail, 11, "warning" if noted else "muted"),
        ):
            if text and area.width() > _THUMBNAIL.width() // 2:
                font = QFont(option.font)
                font.setPixelSize(size)
                font.setBold(entry.series is None and shade == "text")
                painter.setFont(font)
                painter.setPen(colour(shade))
                fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
                painter.drawText(area, Qt.TextFlag.TextSingleLine, fitted)
                area.adjust(0, 18, 0, 0)
        painter.restore()

    def _paint_tile(self, painter: QPainter, option: QStyleOptionViewItem, series: Series) -> None:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if selected or option.state & QStyle.StateFlag.State_MouseOver:
            focused = option.state & QStyle.StateFlag.State_HasFocus
            painter.setPen(colour("accent") if focused else Qt.GlobalColor.transparent)
            painter.setBrush(colour("accent_dim" if selected else "raised"))
            painter.drawRoundedRect(option.rect.adjusted(5, 1, -5, -1), 6, 6)
        tile = QRect(option.rect.x() + 11, option.rect.y() + 6, _THUMBNAIL.width(), _THUMBNAIL.height())
        painter.fillRect(tile, Qt.GlobalColor.black)
        image = self._view.thumbnail(series)
        fitted = QRect(tile.topLeft(), image.size() / 2)
        fitted.moveCenter(tile.center())
        painter.drawImage(fitted, image)


class SeriesList(QListView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._model = _Model(self)
        self._thumbnails: WeakKeyDictionary[Series, QImage] = WeakKeyDictionary()
        self._background = Background(self, "thumbnail")
        self.setObjectName("series")
        self.setAccessibleName("Series")
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        workspace.opened_changed.connect(self._relist)
        workspace.active_changed.connect(self._follow)
        self._relist()

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    def series_at(self, index: Index) -> Series | None:
        return self.entries[index.row()].series if index.isValid() else None

    def neighbour(self, steps: int) -> Series | None:
        """Return the series listed `steps` after the active one, if there is one."""
        listed = [entry.series for entry in self.entries if entry.series is not None]
        if self._workspace.series not in listed:
            return listed[0] if listed else None
        place = listed.index(self._workspace.series) + steps
        return listed[place] if 0 <= place < len(listed) else None

    def thumbnail(self, series: Series) -> QImage:
        """Return the thumbnail, which is empty until it has been made in the background."""
        if series not in self._thumbnails:
            self._thumbnails[series] = QImage()
            self._background.submit(lambda: _thumbnail(series), lambda image: self._keep(series, image))
        return self._thumbnails[series]

    def shutdown(self) -> None:
        self._background.close()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # A right click must leave the active series alone, so that another can be put beside it.
        if event.button() == Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            super().mouseMoveEvent(event)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        for index in selected.indexes():
            if (series := self.series_at(index)) is not None and series is not self._workspace.series:
                self._workspace.show(series)

    def _keep(self, series: Series, image: QImage) -> None:
        self._thumbnails[series] = image
        self.viewport().update()

    def _relist(self) -> None:
        self._model.beginResetModel()
        self._model.entries = entries_of(self._workspace.opened)
        self._model.endResetModel()
        self._follow()

    def _follow(self) -> None:
        active = self._workspace.series
        if active is None:
            self.selectionModel().clear()
        elif self.series_at(self.currentIndex()) is not active:
            rows = (row for row, entry in enumerate(self.entries) if entry.series is active)
            self.setCurrentIndex(self._model.index(next(rows, -1)))
