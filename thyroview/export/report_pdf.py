"""Lay a report out on A4. Qt shapes the text, so any script prints for which the system has a font."""

import html
import itertools
import re

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontMetricsF,
    QImage,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
    QTextLayout,
)

from thyroview.export import report_diagram, report_images
from thyroview.export.files import ExportError
from thyroview.export.report import FOOTER, MODEL_HEADING, NoduleRow, Report
from thyroview.export.report_diagram import DiagramColours, paint_gland, paint_nodules
from thyroview.render.images import ensure_application

PAGE = QSizeF(1588, 2246)
"""A4 at 192 units an inch."""
_BODY = QRectF(104, 88, PAGE.width() - 208, PAGE.height() - 88 - 128)
_SCALES = (1.0, 0.94, 0.88, 0.82, 0.76)
"""A long report is set smaller to stay on one page. Below the last, it runs on rather than omit anything."""
_UNBROKEN = re.compile(r" (?=×)|(?<=×) |(?<=\d) (?=mm|mL|HU|points)")
_INK, _MUTED, _RULE, _TINT = "#14181f", "#556070", "#c3cad4", "#eef2f5"


class Pages:
    """A laid-out report. The dialog's preview and the PDF paint the same pages."""

    def __init__(self, report: Report) -> None:
        ensure_application()
        self._report = report
        self._document = document = QTextDocument()
        document.setDocumentMargin(0)
        document.setUseDesignMetrics(True)
        document.setDefaultFont(_font(24))
        pictures = {"diagram": _diagram(report)} | {
            f"key{n}": key.picture for n, key in enumerate(report.images)
        }
        for self._scale in (*_SCALES, 0.88):
            document.setHtml(_markup(report, _BODY.width() / self._scale, 2 + (self._scale < 0.9)))
            for name, picture in pictures.items():
                document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
            document.setPageSize(_BODY.size() / self._scale)
            if document.pageCount() == 1:
                break

    def __len__(self) -> int:
        return self._document.pageCount()

    def paint(self, painter: QPainter, page: int) -> None:
        """Paint a page, counted from 0, into `PAGE`."""
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self._paint_footer(painter, page)
        size = self._document.pageSize()
        context = QAbstractTextDocumentLayout.PaintContext()
        context.clip = QRectF(0, page * size.height(), size.width(), size.height())
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Text, QColor(_INK))  # the window's own text is nearly white
        context.palette = palette
        painter.translate(_BODY.topLeft())
        painter.scale(self._scale, self._scale)
        painter.translate(0, -page * size.height())
        painter.setClipRect(context.clip)
        self._document.documentLayout().draw(painter, context)
        painter.restore()

    def _paint_footer(self, painter: QPainter, page: int) -> None:
        painter.setFont(_font(19))
        painter.setPen(QColor(_MUTED))
        line = QRectF(_BODY.left(), _BODY.bottom() + 20, _BODY.width(), 30)
        painter.drawText(line, Qt.AlignmentFlag.AlignLeft, f"ThyroView. {FOOTER}")
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, f"Page {page + 1} of {len(self)}")
        if len(self) > 1:  # a loose sheet must still say whose it is
            patient = self._report.summary.exam.patient.describe()
            shown = QFontMetricsF(painter.font()).elidedText(
                patient, Qt.TextElideMode.ElideRight, line.width()
            )
            painter.drawText(line.translated(0, 30), Qt.AlignmentFlag.AlignLeft, shown)


def report_pdf(report: Report) -> bytes:
    """Return the PDF. Refuses a name that no installed font can print, rather than print it wrongly."""
    pages, buffer = Pages(report), QBuffer()
    exam = report.summary.exam
    if missing := _unprintable(f"{exam.patient.name} {exam.author}"):
        raise ExportError(
            f"No installed font has the letters {missing} of a name. Install one, such as Noto."
        )
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(report.title)
    writer.setCreator("ThyroView")
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.scale(*[writer.width() / PAGE.width()] * 2)
        for page in range(len(pages)):
            if page:
                writer.newPage()
            pages.paint(painter, page)
    return bytes(buffer.data().data())


def _unprintable(text: str) -> str:
    def has_glyph(letter: str) -> bool:
        layout = QTextLayout(letter, _font(24))
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return all(0 not in run.glyphIndexes() for run in layout.glyphRuns())

    return "".join(letter for letter in dict.fromkeys(text) if letter.isalpha() and not has_glyph(letter))


def _font(pixels: int) -> QFont:
    font = QFont(["Segoe UI", "Helvetica Neue", "Noto Sans", "DejaVu Sans"])
    font.setPixelSize(pixels)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _diagram(report: Report) -> QImage:
    image = QImage(report_diagram.WIDTH * 6, report_diagram.HEIGHT * 6, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    colours = DiagramColours(*map(QColor, (_TINT, "#8792a2", _MUTED, _INK, "white")))
    with QPainter(image) as painter:
        painter.scale(6, 6)
        paint_gland(painter, colours)
        paint_nodules(painter, [each.nodule for each in report.summary.nodules], colours)
    return image


def _text(*lines: str) -> str:
    """Quote text. Everything that a user or a file supplied reaches the markup through here."""
    return _UNBROKEN.sub("&nbsp;", html.escape("\n".join(lines))).replace("\n", "<br>")


def _small(*lines: str) -> str:
    return f'<span style="font-size: 20px; color: {_MUTED}">{_text(*lines)}</span>'


def _heading(title: str) -> str:
    return f'<p style="font-size: 26px; font-weight: 600; margin: 22px 0 6px 0">{_text(title)}</p>'


def _nodule(row: NoduleRow) -> str:
    cells = [
        f"<b>{_text(row.title)}</b><br>{_text(row.location)}",
        _text(row.size.replace(", ", "\n", 1)),
        _text(*row.findings),
        f"<b>{_text(row.categories[0])}</b><br>{_small(*row.categories[1:])}",
        _text(row.advice),
    ]
    style = f"border-bottom: 1px solid {_RULE}; font-size: 22px"
    return "<tr>" + "".join(f'<td style="{style}">{cell}</td>' for cell in cells) + "</tr>"


def _pictures(report: Report, width: float, least_columns: int) -> str:
    columns = max(least_columns, min(len(report.images), 4) if len(report.images) < 5 else 3)
    across = int(width / columns) - 12
    down = across * report_images.SIZE[1] // report_images.SIZE[0]
    cells = iter(
        f'<td width="{100 // columns}%">'
        + (f'<img src="key{n}" width="{across}" height="{down}">' if key.picture else "Image file not found")
        + f"<br>{_small(key.caption)}</td>"
        for n, key in enumerate(report.images)
    )
    rows = (
        "".join(filter(None, row)) for row in itertools.zip_longest(*[cells] * columns, fillvalue="<td></td>")
    )
    return (
        '<table width="100%" cellspacing="0" cellpadding="4"><tr>' + "</tr><tr>".join(rows) + "</tr></table>"
    )


def _markup(report: Report, width: float, least_columns: int) -> str:
    header = "".join(f"<td>{_small(name)}<br><b>{_text(value)}</b></td>" for name, value in report.header)
    gland = "".join(
        f'<tr><td style="color: {_MUTED}; white-space: nowrap; padding-right: 24px">{_text(name)}</td>'
        f"<td>{_text(value)}</td></tr>"
        for name, value in report.gland
    )
    parts = [
        f'<p style="font-size: 42px; font-weight: 600; margin: 0">{_text(report.title)}</p>',
        f'<table width="100%" cellspacing="0" cellpadding="12" bgcolor="{_TINT}" style="margin-top: 12px">'
        f"<tr>{header}</tr></table>",
        '<table width="100%" style="margin: 16px 0"><tr>'
        f'<td valign="middle"><table cellspacing="4">{gland}</table></td>'
        '<td width="330"><img src="diagram" width="317" height="240"></td></tr></table>',
    ]
    if report.nodules:
        titles = {"Nodule": 14, "Size": 20, "Findings": 25, "Category": 22, "Advice": 19}
        head = "".join(
            f'<td width="{share}%" bgcolor="{_TINT}">{_small(name)}</td>' for name, share in titles.items()
        )
        parts.append(
            '<table width="100%" cellspacing="0" cellpadding="9" style="border-collapse: collapse">'
            f"<thead><tr>{head}</tr></thead>{''.join(map(_nodule, report.nodules))}</table>"
        )
    parts += [
        _heading("Impression"),
        *(f'<p style="margin: 0 0 6px 0">{_text(line)}</p>' for line in report.impression.splitlines()),
    ]
    if report.images:
        parts += [_heading("Key images"), _pictures(report, width, least_columns)]
    if report.model_output:
        parts.append(
            f'<table width="100%" cellspacing="0" cellpadding="12" '
            'style="margin-top: 20px; border-collapse: collapse">'
            f'<tr><td style="border: 1px solid {_RULE}; font-size: 20px"><b>{_text(MODEL_HEADING)}</b><br>'
            f"{_text(*report.model_output)}</td></tr></table>"
        )
    parts.append(
        '<table width="100%" style="margin-top: 28px"><tr>'
        f'<td width="45%">{_small("Reported by")}<br>{_text(report.summary.exam.author)}</td>'
        f'<td width="20%">{_small("Date")}<br>{report.printed_on}</td>'
        f'<td style="border-bottom: 1px solid {_INK}">{_small("Signature")}<br>&nbsp;</td></tr></table>'
    )
    return "".join(parts)
