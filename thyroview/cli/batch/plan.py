"""From paths to the pieces of a batch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thyroview import __version__
from thyroview.analysis.discovery import DEFAULT_PLUGINS, Plugin, find_plugin
from thyroview.analysis.run import plugin_for, takes_whole
from thyroview.cli.batch.rows import Row, Status
from thyroview.cli.batch.tasks import Piece, Question, by_file, digest
from thyroview.imaging.loading import Failed, scan
from thyroview.imaging.series import Series

_OWN_PICTURE = re.compile(r"\d{5,}-[0-9a-f]{8}-\d{4,}\.png")


@dataclass
class Plan:
    pieces: list[Piece] = field(default_factory=list)
    unreadable: list[Row] = field(default_factory=list)


def picture_stem(number: int, piece: Piece, signature: str) -> str:
    return f"{number:05}-{digest(piece.version, signature)[:8]}"


def signature_of(question: Question, modality: str | None) -> str:
    """Return a digest of all that decides the answers, so that a run resumes only its own work."""
    chosen = question.plugin or (plugin_for("", question.model) if question.model else None)
    plugins = [find_plugin(name) for name in ([chosen] if chosen else DEFAULT_PLUGINS.values())]
    cards = [plugin.model(question.model).card for plugin in plugins if chosen or plugin.shipped_model]
    code = [path.stat().st_mtime_ns for plugin in plugins for path in sorted(plugin.folder.glob("*.py"))]
    asked = (question.box, sorted(question.options.items()), modality)
    return digest(__version__, asked, code, *(card.model_dump_json() for card in cards))


def plan(paths: Sequence[Path], question: Question, modality: str | None) -> Plan:
    """List the work. A fault in the question stops the batch here, and not once for each file."""
    found = Plan()
    checked: dict[str, Plugin] = {}
    for event in scan(paths, modality):
        if isinstance(event, Failed):
            cause = event.message.removeprefix(event.name).lstrip(":, ")
            found.unreadable.append(Row(event.name, None, Status.UNREADABLE, message=cause))
        elif isinstance(event, Series):
            name = question.plugin or plugin_for(event.modality, question.model)
            if name and name not in checked:
                checked[name] = find_plugin(name)
                checked[name].manifest.resolve_options(question.options)
                checked[name].model(question.model).verify()
            if name and len(event) > 1 and takes_whole(checked[name], event):
                found.pieces.append(Piece(event, True, name))
            else:
                found.pieces += by_file(event, name)
    # An earlier run's pictures, where the output folder lies inside the archive, are not scans.
    found.pieces = [piece for piece in found.pieces if not _OWN_PICTURE.fullmatch(piece.series.file_name())]
    found.pieces.sort(key=Piece.file)
    return found
