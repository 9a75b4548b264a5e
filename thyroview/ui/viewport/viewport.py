"""One series on the screen: its banner, its image and its frame bar."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings.exam import Exam
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.window import Window
from thyroview.render.scene import Corners, Scene
from thyroview.ui.theme import colour
from thyroview.ui.viewport import captions
from thyroview.ui.viewport.board import Board
from thyroview.ui.viewport.cine import UNTIMED_FRAME_MS, Cine
from thyroview.ui.viewport.frame_bar import FrameBar
from thyroview.ui.viewport.loader import FrameLoader, Stack
from thyroview.ui.viewport.presets import PRESETS
from thyroview.ui.viewport.reformats import Reformats
from thyroview.ui.viewport.sheet import Sheet
from thyroview.ui.viewport.state import SharedState
from thyroview.ui.widgets import column, label

_AHEAD = 6
_BORDER = 2
_NOTHING = Series(())


class Viewport(QWidget):
    """`index` is the frame asked for. `frame`, and all that is painted, is the one that has arrived."""

    frame_shown = Signal()
    moved = Signal()
    """Another index was asked for."""

    def __init__(self, state: SharedState) -> None:
        super().__init__()
        self.series: Series | None = None
        self.index = 0
        self.cine = Cine(self)
        self.board = Board(state)
        self.bar = FrameBar(self.cine)
        self.banner = label()
        self._state = state
        self._stack: Stack = _NOTHING
        self._shown: tuple[int, Frame] | None = None  # as decoded, before any manual calibration
        self._outlined = False
        self._banner = captions.Banner()
        self._loader = FrameLoader(self)
        self._loader.loaded.connect(self._show)
        self._loader.failed.connect(self._fail)
        self.cine.due.connect(self._go)
        self.bar.play_toggled.connect(self.toggle_cine)
        self.bar.slider.valueChanged.connect(self.set_index)
        self.bar.slider.sliderPressed.connect(self.board.touched)
        self.board.scrolled.connect(self.step)
        self.board.began.connect(self._hold)
        self.board.corners = self._corners
        self.banner.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = column(self.banner, self.board, self.bar, spacing=0, margin=_BORDER)
        layout.setStretchFactor(self.board, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.board)
        self.banner.hide()
        self.clear()

    @property
    def frame(self) -> Frame | None:
        """The frame on the screen, with any manual calibration; None before it arrives or where it failed."""
        return self.board.frame

    @property
    def exam(self) -> Exam | None:
        return self._state.casebook.exam(self.series, self.frame) if self.series and self.frame else None

    @property
    def window_level(self) -> Window | None:
        """The user's window, or None for the file's own."""
        return self.board.window_level

    @property
    def can_play(self) -> bool:
        return self.series is self._stack and len(self._stack) > 1

    @property
    def playing(self) -> bool:
        return self.cine.playing

    @property
    def loop(self) -> bool:
        return self.cine.loop

    @property
    def speed(self) -> float:
        return self.cine.speed

    def show_series(self, series: Series, index: int = 0, reformats: Reformats | None = None) -> None:
        """Take the last picture down at once, and show a frame of `series`, or of a plane through it."""
        self.clear("Loading…", announce=False)
        self._adopt(series, reformats or series)
        self._request(index)
        if self.frame is None:
            self.frame_shown.emit()

    def replace_series(self, series: Series) -> None:
        """Go on with a fuller series that holds the shown frame, keeping the view and any stroke."""
        index = series.index_of(self.frame.key) if self.frame else None
        if index is None:
            self.show_series(series)
            return
        self._loader.forget()
        self._adopt(series, series)
        frame = series[index]
        if gesture := self.board.gesture:
            gesture.sheet = Sheet(
                self._state, series, self._state.casebook.calibrated(frame), gesture.sheet.view
            )
        self._request(index)

    def clear(self, message: str = "Choose a series on the left", announce: bool = True) -> None:
        self.board.reset()
        self.board.show_message(message)
        self._loader.forget()
        self.cine.load(())
        self.series, self._stack, self._shown, self.index = None, _NOTHING, None, 0
        self.bar.set_count(0, False)
        self.set_banner(captions.Banner())
        if announce:
            self.frame_shown.emit()

    def set_index(self, index: int) -> None:
        """Stop any cine and go to a frame."""
        self.cine.pause()
        self._go(index)

    def step(self, frames: int) -> None:
        if not self.board.mid_stroke:
            self.set_index(self.index + frames)

    def toggle_cine(self) -> None:
        if self.playing:
            self._hold()
        elif self.can_play and not self.board.mid_stroke:
            self.cine.play(self.index)

    def set_loop(self, loop: bool) -> None:
        self.cine.set_loop(loop)

    def set_speed(self, speed: float) -> None:
        self.cine.set_speed(speed)

    def apply_preset(self, number: int) -> None:
        preset = PRESETS[number]
        if preset.window and not (self.frame and self.frame.has_hounsfield_units):
            self._state.notice.emit(f"The {preset.name.lower()} window is for CT in Hounsfield units.")
        else:
            self.board.set_window_level(preset.window)

    def zoom_by(self, factor: float) -> None:
        self.board.zoom_by(factor)

    def fit(self) -> None:
        self.board.fit()

    def actual_size(self) -> None:
        self.board.actual_size()

    def scene(self) -> Scene:
        """Return what is painted. Its corner text names the patient."""
        return self.board.scene()

    def follow_casebook(self) -> None:
        before = self.frame
        self._mark_slider()
        if self._shown and before:
            self._lay_sheet(self._shown[1])
            if self.frame is not before:
                self.frame_shown.emit()

    def set_banner(self, banner: captions.Banner) -> None:
        if banner != self._banner:
            self._banner = banner
            self.banner.setText(banner.text)
            self.banner.setStyleSheet(
                f"background: {banner.colour or 'none'}; color: black; font-weight: 600; padding: 3px"
            )
            self.banner.setVisible(bool(banner.text))
            self.update()

    def set_outlined(self, outlined: bool) -> None:
        """Show this as the active one of several viewports."""
        self._outlined = outlined
        self.update()

    def shutdown(self) -> None:
        self.board.settle()
        self.cine.pause()
        self._loader.shutdown()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            idle = QColor(self._banner.colour).darker(200) if self._banner.colour else colour("base")
            painter.fillRect(self.rect(), colour("accent") if self._outlined else idle)
            painter.fillRect(self.rect().adjusted(_BORDER, _BORDER, -_BORDER, -_BORDER), colour("panel"))

    def _adopt(self, series: Series, stack: Stack) -> None:
        self.series, self._stack = series, stack
        self.cine.load(series.frame_times_ms or [UNTIMED_FRAME_MS] * len(series))
        self.bar.set_count(len(stack), stack is series and series.kind is SeriesKind.CINE)
        self._mark_slider()

    def _go(self, index: int) -> None:
        if len(self._stack) and min(max(index, 0), len(self._stack) - 1) != self.index:
            self.board.settle()
            self._request(index)

    def _request(self, index: int) -> None:
        count = len(self._stack)
        index = min(max(index, 0), count - 1)
        way = -1 if index < self.index and not self.playing else 1
        ahead = [(index + way * step) % count for step in range(1, min(_AHEAD + 1, count))]
        self.index = index
        self.bar.set_index(index)
        self._loader.request(self._stack, index, ahead if self._stack is self.series else ())
        self.moved.emit()

    def _hold(self) -> None:
        """Stay on the frame that is in sight, which may lag the one asked for."""
        self.cine.pause()
        if self._shown and self._shown[0] != self.index:
            self._loader.forget()
            self.index = self._shown[0]
            self.bar.set_index(self.index)
            self.moved.emit()

    def _show(self, index: int, frame: Frame) -> None:
        self._shown = index, frame
        self._lay_sheet(frame)
        self.frame_shown.emit()

    def _fail(self, index: int, reason: str) -> None:
        self._shown = None
        self.board.show_message(f"Frame {index + 1} cannot be shown.\n{reason}")
        self.frame_shown.emit()

    def _lay_sheet(self, decoded: Frame) -> None:
        assert self.series is not None
        frame, old = self._state.casebook.calibrated(decoded), self.frame
        if old and (old.key, old.index, old.calibration) == (frame.key, frame.index, frame.calibration):
            frame = old if old.pixels is frame.pixels else frame
        self.board.show_sheet(
            Sheet(self._state, self.series, frame, self.board.current_view, self._stack is not self.series)
        )

    def _mark_slider(self) -> None:
        book, series = self._state.casebook, self.series
        if series is None or len(self._stack) < 2:
            return
        if isinstance(self._stack, Reformats):
            self.bar.slider.set_marks(*self._stack.marks(book))
            return
        try:
            findings = [answer.finding for answer in book.proposals(series) if not answer.finding.whole_frame]
            found = {index for each in findings for index in (each.frame_index, *each.sections)}
            images = book.images(series)
            annotated = [
                index
                for index in book.marked_frames(series)
                if index not in found or images[index].key_image or book.on_frame(images[index].id).marks
            ]
        except ThyroViewError as error:  # finding a marked frame reads its file, which may have gone
            self._state.notice.emit(str(error))
        else:
            self.bar.slider.set_marks(annotated, found)

    def _corners(self) -> Corners:
        assert self.series is not None and self.frame is not None and self._shown is not None
        if isinstance(self._stack, Reformats):
            place = self._stack.place(self._shown[0])
        else:
            place = captions.place_in(self.series, self.frame)
        zoom = self.board.view.zoom * self.devicePixelRatioF()
        return captions.corners(self.series, self.frame, place, self.window_level, zoom)
