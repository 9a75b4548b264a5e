"""A study's results in the window."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QFileDialog, QLabel, QWidget

from thyroview.errors import ThyroViewError
from thyroview.reader_study import report
from thyroview.reader_study.results import results
from thyroview.reader_study.study import Study
from thyroview.ui.widgets import button, column, label, row, scrolling, show_sheet, table, titled

_PLOT_WIDTH = 900


def show_results(parent: QWidget, study: Study) -> QDialog:
    found = results(study)
    picture, plot = QPixmap(), QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
    picture.loadFromData(report.plot(found))
    ratio = parent.devicePixelRatioF()
    picture = picture.scaledToWidth(round(_PLOT_WIDTH * ratio), Qt.TransformationMode.SmoothTransformation)
    picture.setDevicePixelRatio(ratio)
    plot.setPixmap(picture)
    tables = [titled(each.title, table(each.columns, each.rows)) for each in report.tables(found)]
    page, content, saved = QWidget(), QWidget(), label(role="muted")
    words = label("\n".join(report.summary(found))), label("\n".join(report.notes(found)), "muted")
    page.setLayout(column(words[0], plot, *tables, words[1], spacing=14, margin=4))

    def save() -> None:
        if folder := QFileDialog.getExistingDirectory(
            content, "Save the report where readers will not find it"
        ):
            try:
                saved.setText(
                    f"Saved as {report.save(study, Path(folder))}, with the plot and all answers beside it."
                )
            except ThyroViewError as error:
                saved.setText(str(error))

    footer = row(button("Save report…", save), saved)
    footer.setStretchFactor(saved, 1)
    content.setLayout(column(scrolling(page), footer))
    return show_sheet(parent, "Reader study results", content, 1000, 820)
