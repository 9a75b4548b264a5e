"""A stored answer inside a card, with the clinician's decisions about it."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QVBoxLayout

from thyroview.findings.answer import Answer
from thyroview.ui.analysis import wording
from thyroview.ui.analysis.review import Review
from thyroview.ui.analysis.verdict import headline, qualifiers, verdict
from thyroview.ui.widgets import button, column, label, row


def brief_answer(answer: Answer) -> QVBoxLayout:
    notes = [] if answer.stale else qualifiers(answer.finding)
    if answer.outline_id and not (answer.accepted or answer.stale):
        notes.append(label("Unreviewed", "muted"))
    return column(headline(answer.finding, stale=answer.stale), *notes, spacing=2)


def full_answer(answer: Answer, review: Review) -> QVBoxLayout:
    finding = answer.finding
    remove = partial(review.reject, answer.id)
    if answer.stale:
        again = button("Score again", partial(review.score_again, answer))
        return column(headline(finding, stale=True), row(again, button("Remove", remove), None))
    if answer.accepted:
        in_report = QCheckBox("In the report")
        in_report.setChecked(answer.in_report)
        in_report.clicked.connect(partial(review.set_in_report, answer.id))
        decision = row(
            in_report, None, label("Accepted", "muted"), button("Remove", remove, "link"), spacing=10
        )
    else:
        accept = button("Accept  (Enter)", partial(review.accept, answer.id), "primary")
        decision = row(accept, button("Reject  (Esc)", remove))
    source = row(spacing=10)
    source.addWidget(label(finding.stamp.name, "muted"), 1)
    if finding.panels or finding.seen is not None:
        source.addWidget(button("Details", partial(review.show_details, answer), "link"))
    source.addWidget(button("Model card", partial(review.show_model_card, finding.stamp), "link"))
    return column(verdict(finding), label(wording.cautions(finding), "muted"), source, decision)
