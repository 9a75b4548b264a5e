"""A model's card, for reading."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from thyroview.analysis.card import ModelCard, Score
from thyroview.analysis.result import Cut, Stamp
from thyroview.ui.widgets import column, label, scrolling, show_sheet, table, titled


def show_model_card(parent: QWidget, stamp: Stamp, card: ModelCard | None) -> None:
    """Without a card, because the model was removed or changed, show what the answer itself recorded."""
    taught = f"Tells {stamp.classes[0]} from {stamp.classes[1]}; the score points toward {stamp.classes[1]}."
    parts: list[QWidget] = [label(stamp.name, "title"), label(taught)]
    warnings = (
        stamp.caveat[:1].upper() + stamp.caveat[1:],
        "" if stamp.site_validated else "Not yet evaluated on this site’s cases: expect lower figures here.",
        "" if card else "No installed model matches this answer. This is what was recorded with it.",
    )
    parts += [label(text, "warning") for text in warnings if text]
    cuts = (_cut_row("Low below", stamp.low), _cut_row("High from", stamp.high))
    basis = f"Calling a score at or above the cut {stamp.classes[1]}, on {stamp.measured_on}."
    columns = ("Band", "Sensitivity", "Specificity")
    parts.append(titled("CUTS", table(columns, cuts), basis if stamp.measured_on else ""))
    if card:
        parts += _card_parts(card)
    page = QWidget()
    page.setLayout(column(*parts, None, spacing=12, margin=6))
    show_sheet(parent, "Model card", scrolling(page), 720, 620)


def _card_parts(card: ModelCard) -> list[QWidget]:
    parts = []
    if card.scores:
        columns = ("Figure", "Value", "95% interval", "Data", "Cases")
        parts.append(titled("MEASURED", table(columns, tuple(map(_score_row, card.scores)))))
    credits = [
        f"{data.name}{f', {data.cases:,} cases' if data.cases else ''}. {data.credit}" for data in card.data
    ]
    sections = {
        "TRAINED ON": [*credits, f"Labels: {card.label_kind}."],
        "NOTES AND LIMITS": card.notes,
        "MADE BY": [card.command] if card.command else [],
        "NETWORKS (SHA-256)": [f"{name}: {checksum}" for name, checksum in card.networks.items()],
    }
    for title, lines in sections.items():
        if lines:
            text = label(("\n\n" if title.startswith("NOTES") else "\n").join(lines))
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            parts.append(titled(title, text))
    return parts


def _cut_row(name: str, cut: Cut) -> tuple[str, ...]:
    shares = (
        "not measured" if share is None else f"{share:.1%}" for share in (cut.sensitivity, cut.specificity)
    )
    return f"{name} {cut.threshold:.2f}", *shares


def _score_row(score: Score) -> tuple[str, ...]:
    interval = f"{score.interval[0]:.3f} to {score.interval[1]:.3f}" if score.interval else ""
    return score.name, f"{score.value:.3f}", interval, score.data, f"{score.cases:,}" if score.cases else ""
