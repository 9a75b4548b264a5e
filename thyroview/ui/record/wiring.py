"""Adds the nodule record to the window: card sections, the exam page and their commands."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from thyroview.findings.marks import Plane
from thyroview.ui.preferences import remembered
from thyroview.ui.record.assignment import Assignment, is_key_image, toggle_key_image
from thyroview.ui.record.fields import finish_typing
from thyroview.ui.record.preferences import RecordSettings
from thyroview.ui.workspace import CardSection, Command, Menu, Needs, Page, Workspace


def install(workspace: Workspace) -> None:
    def lazy(module: str, name: str) -> Callable[..., Any]:
        """Import on first use, which keeps the forms and the PDF writer out of start-up."""
        return lambda *arguments: getattr(importlib.import_module(f"{__package__}.{module}"), name)(
            workspace, *arguments
        )

    workspace.casebook.preferred_system = remembered(workspace, RecordSettings).system
    workspace.closing.connect(finish_typing)
    for section in (
        CardSection("Location and size", lazy("place_section", "PlaceSection"), unfolded=True),
        CardSection("Features and advice", lazy("worksheet_section", "WorksheetSection"), unfolded=True),
        CardSection("Follow-up", lazy("followup_section", "FollowUpSection")),
        CardSection("Biopsy and histology", lazy("pathology_section", "PathologySection")),
    ):
        workspace.add_card_section(section)
    workspace.add_side_page(Page("Exam", lazy("exam_page", "ExamPage")))

    on_frame = partial(Command, needs=Needs.FRAME)
    report = partial(on_frame, Menu.EXPORT, group="report")
    records = partial(Command, Menu.FILE, group="records", submenu="Patient re&cords")
    for command in (
        *_assignment_commands(workspace),
        on_frame(
            Menu.NODULE,
            "&Key image",
            partial(toggle_key_image, workspace),
            ("I",),
            group="record",
            icon="star",
            checked=partial(is_key_image, workspace),
        ),
        on_frame(
            Menu.NODULE, "Add nodule &without an outline", lazy("exam_page", "add_nodule"), group="record"
        ),
        report(
            "&Report…", lazy("report_dialog", "show_report"), ("Ctrl+R",), icon="report", toolbar="Report"
        ),
        report("Copy report as &text", lazy("report_dialog", "copy_report"), ("Ctrl+Shift+R",)),
        records("Set this picture’s &patient…", lazy("patient_dialog", "choose_patient"), needs=Needs.FRAME),
        records("&Export case file…", lazy("store_actions", "export_case"), needs=Needs.FRAME),
        records("&Import case file…", lazy("store_actions", "open_case")),
        records("&Back up now", lazy("store_actions", "back_up_now")),
        records("&Restore a backup…", lazy("store_actions", "restore_backup")),
        records("&Delete a patient…", lazy("store_actions", "delete_a_patient")),
    ):
        workspace.add_command(command)


def _assignment_commands(workspace: Workspace) -> list[Command]:
    assignment = Assignment(workspace)
    command = partial(Command, Menu.NODULE, needs=Needs.FRAME, group="record")
    commands = []
    for plane, key, modifiers in ((Plane.TRANSVERSE, "X", "Ctrl"), (Plane.SAGITTAL, "Y", "Ctrl+Alt")):
        commands.append(command(f"Outline is &{plane}", partial(assignment.to_working_nodule, plane), (key,)))
        commands += [
            command(
                f"Nodule &{number}, {plane}",
                partial(assignment.to_number, number, plane),
                (f"{modifiers}+{number}",),
                submenu=f"Outline is the {plane} view of",
            )
            for number in range(1, 7)
        ]
    return commands
