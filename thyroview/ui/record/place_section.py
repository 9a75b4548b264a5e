"""A nodule's side and pole, its views, and its three axes."""

from dataclasses import replace
from functools import partial

from thyroview.findings.exam import Pole, Side
from thyroview.findings.image import Image
from thyroview.findings.marks import Outline, Plane
from thyroview.findings.summary import NoduleSummary, Summary
from thyroview.ui.record.chips import Choice
from thyroview.ui.record.diagram import Diagram
from thyroview.ui.record.fields import NODULE_AXES, AxesFields
from thyroview.ui.record.forms import NoduleForm
from thyroview.ui.widgets import button, clear, column, label, row
from thyroview.ui.workspace import Workspace


class PlaceSection(NoduleForm):
    def __init__(self, workspace: Workspace, nodule_id: str) -> None:
        super().__init__(workspace, nodule_id)
        self.diagram = Diagram()
        self.diagram.chosen.connect(self._place)
        self.location = label()
        self.plane = Choice("This outline", {Plane.TRANSVERSE: "Transverse (X)"}, self._set_plane)
        self.other_plane = Choice("This outline", {Plane.SAGITTAL: "Sagittal (Y)"}, self._set_plane)
        self.axes = AxesFields(
            "Nodule",
            ("Axial", "Across it", "Length") if self.on_ct else NODULE_AXES,
            lambda edited: self.change(
                "Type size", lambda nodule: replace(nodule, typed=edited(nodule.typed))
            ),
        )
        self.sizes = label()
        self._views = row(spacing=12)
        beside = column(self.location, None, self.plane, self.other_plane, spacing=3)
        self.setLayout(column(row(self.diagram, beside, spacing=10), self.axes, self.sizes, self._views))
        workspace.active_changed.connect(self._show_plane)

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        self.diagram.show_nodules(own.nodule, [each.nodule for each in summary.nodules])
        self.location.setText(own.nodule.location.capitalize() or "Click the diagram to set side and pole")
        self.axes.show_value(own.nodule.typed, own.sizes.measured)
        self.sizes.setText(own.sizes.describe())
        self._show_plane()
        clear(self._views)
        for view in own.sizes.views if len(own.sizes.views) > 1 or self.on_ct else ():
            show = partial(self.attempt, partial(show_outline, self.workspace, view))
            self._views.addWidget(button(f"Show {view.plane or 'other'}", show, "link"))

    def _place(self, side: str | None, pole: str | None) -> None:
        self.set("Set location", side=side and Side(side), pole=pole and Pole(pole))

    def _outline(self) -> Outline | None:
        frame = self.workspace.frame
        outlines = self.casebook.on_frame(frame.key).outlines if frame else ()
        return next((each for each in reversed(outlines) if each.nodule_id == self.nodule_id), None)

    def _show_plane(self) -> None:
        outline = self._outline()
        for choice in (self.plane, self.other_plane):
            choice.setVisible(outline is not None and not (outline.slab and outline.plane))
            choice.show_value(outline.plane if outline else None)

    def _set_plane(self, plane: Plane | None) -> None:
        if (outline := self._outline()) and (series := self.workspace.series):
            self.attempt(lambda: self.casebook.assign(series, outline.id, self.nodule_id, plane))


def show_outline(workspace: Workspace, outline: Outline, *, beside: bool = False) -> None:
    """Bring an outline's image on screen, from where it was last seen if it is not open."""
    series, index = workspace.casebook.current(Image, outline.frame_key).locate(workspace.opened)
    workspace.show(series, index, beside=beside)
