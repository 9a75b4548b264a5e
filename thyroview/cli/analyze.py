"""`thyroview analyze`: run a plugin over files and folders, without a window."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from thyroview.analysis.cores import usable_cores
from thyroview.analysis.jobs import Failed, Progressed
from thyroview.cli import arguments
from thyroview.cli.batch.pool import Pool
from thyroview.cli.batch.rows import Row, Status
from thyroview.cli.batch.tasks import BatchTask, Piece, Question
from thyroview.errors import LoadError, ThyroViewError

_FRAMES_WORTH_A_PROCESS = 8
_MOST_PROCESSES = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders or ZIPs")
    parser.add_argument("--plugin", help="default: the one for each image's modality")
    parser.add_argument("--model", metavar="DIR", help="a model folder, or an installed model's name")
    parser.add_argument(
        "--box", type=arguments.box, metavar="X0,Y0,X1,Y1", help="around the nodule, in pixels"
    )
    arguments.add_options(parser, "plugin")
    arguments.add_modality(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="gets a PNG a frame and results.csv; the same command resumes"
    )
    parser.add_argument("--jobs", type=arguments.positive, help="processes (default: one a core)")
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")


def run(args: argparse.Namespace) -> int:
    drawing = ["thyroview.export.screenshot"] if args.out else []
    with Pool("thyroview.analysis.run", "thyroview.analysis.runtime", *drawing) as pool:
        rows, table = _analyse(args, pool)
    if args.json:
        print(json.dumps([asdict(row) for row in rows], indent=1))
    elif table is None:
        print(*rows, "Unreviewed. Research software, not a medical device.", sep="\n")
    else:
        for row in rows:
            if row.status in (Status.UNREADABLE, Status.FAILED):
                print(row, file=sys.stderr)
        counts = Counter(row.status for row in rows)
        print(
            ", ".join(f"{status}: {counts[status]}" for status in Status if counts[status]), f"(see {table})"
        )
    failed = [row for row in rows if row.status is Status.FAILED]
    if failed or all(row.status is Status.UNREADABLE for row in rows):
        raise ThyroViewError(str((failed or rows)[0]))
    return 0


def _analyse(args: argparse.Namespace, pool: Pool) -> tuple[list[Row], Path | None]:
    """Return the rows in the files' order, and where their table went."""
    # Imported while the first process starts.
    from thyroview.cli.batch.journal import Journal
    from thyroview.cli.batch.plan import picture_stem, plan, signature_of

    question = Question(args.plugin, args.model, args.box, dict(args.option))
    work = plan(args.paths, question, args.modality)
    if not work.pieces:
        raise LoadError(
            str(work.unreadable[0]) if work.unreadable else f"{args.paths[0]}: no image was found"
        )
    signature = signature_of(question, args.modality) if args.out else ""
    journal = Journal(args.out, signature) if args.out else None
    rows = {piece.place: journal and journal.finished(piece) for piece in work.pieces}
    due = [(number, piece) for number, piece in enumerate(work.pieces, 1) if not rows[piece.place]]
    if len(due) < len(rows):
        print(f"Resuming: {len(rows) - len(due)} of {len(rows)} were done before.", file=sys.stderr)
    worthwhile = sum(len(piece.series) for _, piece in due) // _FRAMES_WORTH_A_PROCESS
    processes = max(min(args.jobs or min(usable_cores(), worthwhile, _MOST_PROCESSES), len(due)), 1)
    threads = max(usable_cores() // processes, 1) if processes > 1 else None
    tasks = [
        BatchTask(piece, question, args.out and args.out / picture_stem(number, piece, signature), threads)
        for number, piece in due
    ]
    try:
        for piece, new_rows in _perform(pool, tasks, processes):
            rows[piece.place] = new_rows
            if journal:
                journal.record(piece, new_rows)
    finally:
        table = journal.write_table(work.unreadable) if journal else None
    return [*(row for each in rows.values() for row in each or ()), *work.unreadable], table


def _perform(
    pool: Pool, tasks: Sequence[BatchTask], processes: int
) -> Iterator[tuple[Piece, tuple[Row, ...]]]:
    from tqdm import tqdm

    notices = {""}
    counted: Counter[int] = Counter()
    with tqdm(
        total=sum(len(task.piece.series) for task in tasks), unit="frame", delay=2, mininterval=1
    ) as bar:
        for event in pool.run(tasks, processes):
            piece = tasks[event.number - 1].piece
            share = event.done / max(event.total, 1) if isinstance(event, Progressed) else 1
            step = max(int(min(share, 1) * len(piece.series)) - counted[event.number], 0)
            counted[event.number] += step
            bar.update(step)
            if isinstance(event, Failed):
                yield (
                    piece,
                    (Row(piece.file(), None, Status.FAILED, piece.plugin or "", message=event.message),),
                )
            elif not isinstance(event, Progressed):
                if event.device_notice not in notices:
                    notices.add(event.device_notice)
                    bar.write(event.device_notice, sys.stderr)
                yield piece, event.rows
