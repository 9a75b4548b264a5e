"""The window's own commands, in the order of the menus and the toolbar."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from thyroview.ui.browser.files import PICTURE_MODALITIES
from thyroview.ui.commands import LAST_GROUP
from thyroview.ui.help import show_about, show_shortcuts
from thyroview.ui.viewport.presets import PRESETS
from thyroview.ui.viewport.tools import Tool
from thyroview.ui.workspace import Command, Menu, Needs

if TYPE_CHECKING:
    from thyroview.ui.desk import Desk

# A tool's key, toolbar label and group.
_TOOLS = {
    Tool.WINDOW: ("W", "Window", "look"),
    Tool.PAN: ("P", "", "look"),
    Tool.ZOOM: ("Z", "", "look"),
    Tool.SELECT: ("V", "Select", "look"),
    Tool.ASSIST: ("Q", "Assist", "outline"),
    Tool.FREEHAND: ("F", "Freehand", "outline"),
    Tool.CURVE: ("S", "Curve", "outline"),
    Tool.ELLIPSE: ("E", "Ellipse", "outline"),
    Tool.BOX: ("B", "Box", "outline"),
    Tool.RULER: ("D", "Ruler", "note"),
    Tool.ARROW: ("A", "Arrow", "note"),
    Tool.TEXT: ("T", "Text", "note"),
    Tool.CALIBRATE: ("K", "", "scale"),
}
_LAYOUTS = {1: "&One viewport", 2: "&Two viewports", 4: "&Four viewports"}
_SPEEDS = (0.25, 0.5, 1.0, 2.0)
_ZOOM_STEP = 1.25


def window_commands(desk: Desk) -> Iterator[Command]:
    for menu in (_file, _tools, _edit, _view, _frames, _analysis, _help):
        yield from menu(desk)


def _file(desk: Desk) -> Iterator[Command]:
    files, workspace = desk.window.files, desk.workspace
    file = partial(Command, Menu.FILE)
    yield file("Open &folder…", files.choose_folder, ("Ctrl+Shift+O",), icon="open", toolbar="Open")
    yield file("&Open files…", files.choose_files, ("Ctrl+O",))
    yield file("Open the simulated &demo", files.open_demo)

    def is_modality(modality: str) -> bool:
        return workspace.series is not None and workspace.series.modality == modality

    for modality, name in PICTURE_MODALITIES.items():
        run, checked = partial(files.set_modality, modality), partial(is_modality, modality)
        yield file(name, run, needs=Needs.SERIES, group="close", submenu="This &picture is", checked=checked)
    yield file("&Close study", files.close_study, ("Ctrl+W",), Needs.SERIES, "close")
    yield file("Close &all", files.close_all, ("Ctrl+Shift+W",), group="close")
    yield file("&Settings…", desk.show_settings, ("Ctrl+,",), group=LAST_GROUP, icon="settings")
    yield file("&Quit", desk.window.close, ("Ctrl+Q",), group=LAST_GROUP)


def _tools(desk: Desk) -> Iterator[Command]:
    grid = desk.window.grid

    def is_active(tool: Tool) -> bool:
        return grid.tool is tool

    for tool, (key, toolbar, group) in _TOOLS.items():
        run, checked = partial(grid.set_tool, tool), partial(is_active, tool)
        command = partial(Command, Menu.TOOLS, tool.caption, run, (key,), Needs.SERIES, group)
        yield command(icon=tool.value, toolbar=toolbar, hint=tool.hint, checked=checked)
    yield Command(
        Menu.TOOLS,
        "Remove manual calibration",
        desk.window.stage.remove_calibration,
        (),
        Needs.FRAME,
        "scale",
    )


def _edit(desk: Desk) -> Iterator[Command]:
    grid = desk.window.grid
    edit = partial(Command, Menu.EDIT)
    yield edit("&Undo", desk.window.stage.undo, ("Ctrl+Z",), icon="undo", toolbar="Undo")
    yield edit("&Redo", desk.window.stage.redo, ("Ctrl+Y", "Ctrl+Shift+Z"), icon="redo", toolbar="Redo")
    yield edit(
        "&Delete the selected mark", grid.delete_selection, ("Del",), Needs.FRAME, "marks", icon="delete"
    )
    nodule = partial(Command, Menu.NODULE)
    yield nodule(
        "&Accept proposal, or finish drawing", grid.confirm, ("Return", "Enter"), Needs.FRAME, "decide"
    )
    yield nodule("&Reject proposal, or cancel drawing", grid.dismiss, ("Esc",), Needs.FRAME, "decide")
    yield nodule("&Next proposal or nodule", desk.cards.choose_next, ("N",), Needs.FRAME, "decide")
    yield nodule("&Delete nodule", desk.window.stage.delete_nodule, ("Shift+Del",), Needs.NODULE, LAST_GROUP)


def _view(desk: Desk) -> Iterator[Command]:
    grid = desk.window.grid
    view = partial(Command, Menu.VIEW, needs=Needs.SERIES)

    def is_laid_out(count: int) -> bool:
        return grid.layout_count == count and not grid.planes_shown

    for count, name in _LAYOUTS.items():
        run, checked = partial(grid.set_layout, count), partial(is_laid_out, count)
        yield view(
            name, run, (f"Alt+{count}",), icon=f"layout-{count}", toolbar=f"{count} up", checked=checked
        )
    yield view(
        "Axial, coronal and sagittal &planes",
        desk.window.stage.toggle_planes,
        ("Alt+3",),
        icon="planes",
        toolbar="Planes",
        checked=lambda: grid.planes_shown,
    )
    yield view(
        "O&verlays",
        lambda: grid.set_overlays_visible(not grid.overlays_visible),
        ("H",),
        group="overlays",
        checked=lambda: grid.overlays_visible,
    )
    yield view(
        "&Heatmaps",
        lambda: grid.set_heatmaps_visible(not grid.heatmaps_visible),
        ("Shift+H",),
        group="overlays",
        checked=lambda: grid.heatmaps_visible,
    )
    zoom = partial(view, group="zoom", repeats=True)
    yield zoom("Zoom &in", lambda: grid.active.zoom_by(_ZOOM_STEP), ("+", "="))
    yield zoom("Zoom o&ut", lambda: grid.active.zoom_by(1 / _ZOOM_STEP), ("-",))
    yield zoom("Fit to vie&wport", lambda: grid.active.fit(), ("Ctrl+0",), icon="fit")
    yield zoom("&Actual size", lambda: grid.active.actual_size())

    def apply_preset(number: int) -> None:
        grid.active.apply_preset(number)

    for number, preset in enumerate(PRESETS):
        name = preset.name + (f" ({preset.window.width:g}/{preset.window.level:g})" if preset.window else "")
        yield view(
            name, partial(apply_preset, number), (str(number),), group="zoom", submenu="Window p&resets"
        )
    yield view(
        "Series &list",
        desk.toggle_series_list,
        ("F9",),
        group=LAST_GROUP,
        checked=lambda: desk.listing,
    )
    yield Command(
        Menu.VIEW, "Dismiss &messages", desk.window.notices.dismiss_all, ("Shift+Esc",), group=LAST_GROUP
    )
    yield Command(Menu.VIEW, "Full &screen", desk.toggle_full_screen, ("F11",), group=LAST_GROUP)


def _frames(desk: Desk) -> Iterator[Command]:
    grid = desk.window.grid
    go = partial(Command, Menu.VIEW, needs=Needs.SERIES, group="frames", submenu="&Go to", repeats=True)
    yield go("&Previous frame", lambda: grid.active.step(-1), ("Up",))
    yield go("&Next frame", lambda: grid.active.step(1), ("Down",))
    yield go("&First frame", lambda: grid.active.set_index(0), ("Home",))
    yield go("&Last frame", lambda: grid.active.set_index(len(grid.active.series or ()) - 1), ("End",))
    yield go("P&revious series", partial(desk.step_series, -1), ("PgUp",), needs=Needs.NOTHING)
    yield go("N&ext series", partial(desk.step_series, 1), ("PgDown",), needs=Needs.NOTHING)
    yield go("Next &viewport", desk.window.stage.next_viewport, ("F6",))
    cine = partial(Command, Menu.VIEW, needs=Needs.SERIES, group="frames", submenu="&Cine")
    yield cine("&Play or pause", lambda: grid.active.toggle_cine(), ("C", "Space"), icon="play")
    yield cine("&Loop", lambda: grid.active.set_loop(not grid.active.loop), checked=lambda: grid.active.loop)

    def set_speed(speed: float) -> None:
        grid.active.set_speed(speed)

    def has_speed(speed: float) -> bool:
        return grid.active.speed == speed

    for speed in _SPEEDS:
        yield cine(f"Speed {speed:g}×", partial(set_speed, speed), checked=partial(has_speed, speed))


def _analysis(desk: Desk) -> Iterator[Command]:
    analyst, review = desk.analyst, desk.review
    analysis = partial(Command, Menu.ANALYSIS, needs=Needs.FRAME)
    yield analysis(
        "&Find nodules",
        review.search,
        ("R",),
        icon="analyze",
        toolbar="Find",
        hint="On this image, or through a whole CT series",
    )
    yield analysis("Find nodules in the whole &series", partial(review.search, whole=True), ("Shift+R",))
    yield analysis(
        "&Run all models…",
        review.run_all,
        ("M",),
        icon="compare",
        toolbar="Run all",
        hint="Second opinions on the selected nodule, side by side",
    )
    yield Command(
        Menu.ANALYSIS, "&Cancel analysis", analyst.requests.cancel_all, ("Ctrl+.",), group="control"
    )
    yield Command(
        Menu.ANALYSIS,
        "&Propose nodules automatically",
        lambda: analyst.set_proposing(not analyst.proposing),
        group="control",
        checked=lambda: analyst.proposing,
    )
    yield Command(
        Menu.ANALYSIS, "Plugins and &models…", partial(desk.show_settings, "Models"), group=LAST_GROUP
    )
    yield Command(Menu.RESEARCH, "&Train a model…", desk.show_training)
    yield Command(Menu.RESEARCH, "Train the &follicular model…", partial(desk.show_training, "follicular"))


def _help(desk: Desk) -> Iterator[Command]:
    yield Command(
        Menu.HELP, "&Keys and mouse", partial(show_shortcuts, desk.workspace, desk.window.commands), ("F1",)
    )
    yield Command(Menu.HELP, "&About ThyroView", partial(show_about, desk.window))
