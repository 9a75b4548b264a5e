"""One key gives an outline its nodule and its plane."""

from PySide6.QtCore import QObject

from thyroview.errors import ThyroViewError
from thyroview.findings.exam import Nodule
from thyroview.findings.followup import renumber
from thyroview.findings.marks import Outline, Plane
from thyroview.ui.workspace import Workspace


class Assignment(QObject):
    """The working nodule is the last one selected that has a view in a known plane."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._casebook = workspace.casebook
        self._working_id: str | None = None
        workspace.selection_changed.connect(self._follow_selection)
        workspace.findings_changed.connect(self._follow_selection)

    def to_working_nodule(self, plane: Plane) -> None:
        """A new outline supplies the view that the working nodule lacks. Any other stays with its nodule."""
        outline, own = self._chosen()
        working = self._casebook.nodule(self._working_id)
        completes = (
            working is not None
            and working.exam_id == own.exam_id
            and self._is_new(own)
            and not outline.slab
            and all(view.plane is not plane for view in self._casebook.outlines(working.id))
        )
        self._assign(outline, working.id if working and completes else own.id, plane)

    def to_number(self, number: int, plane: Plane) -> None:
        """A number that no nodule has yet makes a nodule of its own."""
        outline, own = self._chosen()
        casebook = self._casebook
        with casebook.edit("Assign outline"):
            target = next((each for each in casebook.nodules(own.exam_id) if each.number == number), None)
            if target is None:
                alone = len(casebook.outlines(own.id)) == 1
                target = own if alone else casebook.add_nodule(own.exam_id, own.modality)
                renumber(casebook, target.id, number)
            self._store(outline, target.id, plane)
        self._announce(outline, target.id)

    def _assign(self, outline: Outline, nodule_id: str, plane: Plane) -> None:
        self._store(outline, nodule_id, plane)
        self._announce(outline, nodule_id)

    def _store(self, outline: Outline, nodule_id: str, plane: Plane) -> None:
        assert self._workspace.series
        self._casebook.assign(self._workspace.series, outline.id, nodule_id, plane)

    def _announce(self, outline: Outline, nodule_id: str) -> None:
        nodule, plane = (
            self._casebook.current(Nodule, nodule_id),
            self._casebook.current(Outline, outline.id).plane,
        )
        self._workspace.select(nodule_id)
        self._workspace.notify(f"This outline is the {plane} view of nodule {nodule.number}.")

    def _chosen(self) -> tuple[Outline, Nodule]:
        assert self._workspace.frame
        stored = self._casebook.on_frame(self._workspace.frame.key)
        selected = [outline for outline in stored.outlines if outline.nodule_id == self._workspace.nodule_id]
        if not selected and len(stored.outlines) != 1:
            raise ThyroViewError("Draw or select an outline on this image first.")
        outline = (selected or stored.outlines)[-1]
        return outline, stored.nodules[outline.nodule_id]

    def _is_new(self, nodule: Nodule) -> bool:
        return nodule.blank and [view.plane for view in self._casebook.outlines(nodule.id)] == [None]

    def _follow_selection(self) -> None:
        selected = self._workspace.nodule_id
        if selected and any(view.plane for view in self._casebook.outlines(selected)):
            self._working_id = selected


def is_key_image(workspace: Workspace) -> bool:
    image = workspace.casebook.on_frame(workspace.frame.key).image if workspace.frame else None
    return bool(image and image.key_image)


def toggle_key_image(workspace: Workspace) -> None:
    assert workspace.series and workspace.frame
    wanted = not is_key_image(workspace)
    workspace.casebook.set_key_image(workspace.series, workspace.frame, wanted)
    workspace.notify("This is a key image of the report." if wanted else "This is no longer a key image.")
