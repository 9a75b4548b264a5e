"""A finding's band, score and evidence, as every card and column shows them."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QPen
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.render.builders import band_colour
from thyroview.ui.analysis import wording
from thyroview.ui.theme import colour
from thyroview.ui.widgets import column, label, row, tooltip


def shade_of(stamp: Stamp, band: Band) -> QColor:
    return QColor(*band_colour(stamp, band))


class ScoreBar(QWidget):
    """The three bands along 0..1, with the score, and its spread over a cine, marked on them."""

    def __init__(self, finding: Finding) -> None:
        super().__init__()
        self._finding = finding
        self.setFixedHeight(14)
        low, high = finding.stamp.low.threshold, finding.stamp.high.threshold
        self.setToolTip(tooltip(f"Low below {low:.2f}, high from {high:.2f}, indeterminate between"))

    def paintEvent(self, event: QPaintEvent) -> None:
        finding, stamp = self._finding, self._finding.stamp
        edges = [self._x(score) for score in (0, stamp.low.threshold, stamp.high.threshold, 1)]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for band, left, right in zip(Band, edges, edges[1:], strict=False):
                shade = shade_of(stamp, band)
                shade.setAlpha(255 if band is finding.band else 90)
                painter.setBrush(shade)
                painter.drawRoundedRect(QRectF(left + 1, 4.5, max(right - left - 2, 0), 5), 2, 2)
            if finding.spread:
                left, right = map(self._x, finding.spread)
                painter.setPen(QPen(colour("text"), 1.2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(left, 2, right - left, 10), 3, 3)
            painter.setPen(QPen(colour("raised"), 2))
            painter.setBrush(colour("text"))
            painter.drawEllipse(QPointF(self._x(finding.score), 7), 5.5, 5.5)

    def _x(self, score: float) -> float:
        return 4 + score * (self.width() - 8)


def headline(finding: Finding, *, stale: bool = False) -> QHBoxLayout:
    """The band in words and colour, and the score. A stale answer loses both colour and score."""
    if stale:
        return row(label(f"Stale: the outline has changed since “{finding.verdict}”", "warning"))
    words = label(finding.verdict[:1].upper() + finding.verdict[1:], "heading")
    palette = words.palette()
    palette.setColor(QPalette.ColorRole.WindowText, shade_of(finding.stamp, finding.band).lighter(125))
    words.setPalette(palette)
    line = row()
    line.addWidget(words, 1)
    line.addWidget(label(f"score {finding.score:.2f}", wrap=False))
    return line


def qualifiers(finding: Finding) -> list[QWidget]:
    """What must stand beside the headline wherever it is shown."""
    caveat = finding.stamp.caveat
    texts = (wording.WHOLE_FRAME if finding.whole_frame else "", caveat[:1].upper() + caveat[1:])
    return [label(text, "warning") for text in texts if text]


def verdict(finding: Finding) -> QVBoxLayout:
    facts = [str(value) for value in finding.values]
    if finding.spread:
        over = f" over {len(finding.sections)} frames" if len(finding.sections) > 1 else ""
        facts.insert(0, f"Scores from {finding.spread[0]:.2f} to {finding.spread[1]:.2f}{over}")
    texts = ("\n".join(facts), wording.evidence(finding))
    return column(
        headline(finding),
        ScoreBar(finding),
        *qualifiers(finding),
        *(label(text, "muted") for text in texts if text),
        spacing=4,
    )
