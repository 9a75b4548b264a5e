"""What is painted over a frame, apart from a gesture in progress."""

from dataclasses import replace

from thyroview.findings.marks import Outline
from thyroview.findings.reading import FrameFindings
from thyroview.render.builders import finding_items, stored_items
from thyroview.render.scene import Handles, Heatmap, HotRegion, Item, Line, Shape
from thyroview.ui.viewport.gestures.base import At
from thyroview.ui.viewport.gestures.choice import with_handles
from thyroview.ui.viewport.gestures.editing import handle_at
from thyroview.ui.viewport.sheet import REACH, Sheet, Target
from thyroview.ui.viewport.tools import Tool


def standing_items(sheet: Sheet, hidden: Target | None = None) -> list[Item]:
    """Return the marks, answers and proposals on a frame, without the one that is being changed."""
    state = sheet.state
    if not state.overlays_visible:
        return []
    selected, undecided = sheet.selected, sheet.undecided
    stored = _without(_with_solid_answers(sheet), hidden.id if hidden else None)
    items = stored_items(sheet.frame, stored, [selected.id] if selected else [])
    whole_frame = [answer for answer in stored.proposals if answer.finding.whole_frame]
    proposed = [
        answer.finding for answer in (*sheet.proposals, *whole_frame) if not hidden or answer.id != hidden.id
    ]
    items += finding_items(sheet.frame, proposed, undecided.finding if undecided else None)
    if isinstance(selected, Outline) and hidden is None:
        items = _with_sizes(items, selected)
    return [item for item in items if state.heatmaps_visible or not isinstance(item, Heatmap | HotRegion)]


def handle_items(sheet: Sheet, at: At | None) -> list[Item]:
    """Return the handles on offer. Outside the Select tool they wait for the pointer, to leave the margin clear."""
    return [
        Handles(sheet.handles(target), active=handle_at(sheet, target, at) if at else None)
        for target in with_handles(sheet)
        if sheet.state.tool is Tool.SELECT or (at and sheet.gap(target, at.point) <= 5 * REACH)
    ]


def _with_sizes(items: list[Item], outline: Outline) -> list[Item]:
    """Show where the selected outline's axes run, and add its area and proportions to its label."""
    size = outline.size

    def labelled(item: Item) -> Item:
        if isinstance(item, Shape) and item.selected and size.label in item.label:
            after = item.label.index(size.label) + 1
            return replace(item, label=(*item.label[:after], *size.lines[1:], *item.label[after:]))
        return item

    return [
        *(Line(axis.start, axis.end, dashed=True) for axis in (size.long, size.short)),
        *map(labelled, items),
    ]


def _with_solid_answers(sheet: Sheet) -> FrameFindings:
    """Repeat an answer about a whole 3D nodule on each of its sections: it is stored with only one."""
    repeated = [
        replace(answer, outline_id=outline.id, finding=replace(answer.finding, contour=outline.points))
        for outline in sheet.stored.outlines
        if outline.slab
        for answer in sheet.state.casebook.solid_answers(outline.nodule_id)
        if answer.outline_id != outline.id
    ]
    return replace(sheet.stored, answers=(*sheet.stored.answers, *repeated))


def _without(stored: FrameFindings, mark_id: str | None) -> FrameFindings:
    return replace(
        stored,
        outlines=tuple(each for each in stored.outlines if each.id != mark_id),
        rulers=tuple(each for each in stored.rulers if each.id != mark_id),
        arrows=tuple(each for each in stored.arrows if each.id != mark_id),
        texts=tuple(each for each in stored.texts if each.id != mark_id),
    )
