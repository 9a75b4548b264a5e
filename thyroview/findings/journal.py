"""Editing the store in steps: each is saved at once, can be undone, and is announced to listeners."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from thyroview.findings.answer import Answer
from thyroview.findings.exam import digest
from thyroview.findings.history import Step
from thyroview.findings.marks import Form, Outline
from thyroview.findings.store import ConflictError, R, Store

UNDO_DEPTH = 500


class Journal:
    """Undo reaches only this journal's own steps. Edit from one thread."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._done: deque[Step] = deque(maxlen=UNDO_DEPTH)
        self._undone: deque[Step] = deque()
        self._open_step: Step | None = None
        self._listeners: list[Callable[[], object]] = []
        self._revision = store.revision

    def add_listener(self, listener: Callable[[], object]) -> None:
        """Call `listener` after every saved change."""
        self._listeners.append(listener)

    def remove_listener(self, listener: Callable[[], object]) -> None:
        self._listeners.remove(listener)

    def refresh(self) -> None:
        """Tell the listeners if another window has saved. Cheap enough for a timer."""
        if (revision := self.store.revision) != self._revision:
            self._revision = revision
            self.announce()

    def announce(self) -> None:
        self._forget()
        for listener in list(self._listeners):
            listener()

    @contextmanager
    def edit(self, title: str, keep: Callable[[Step], object] | None = None) -> Iterator[Step]:
        """Save all changes made inside as one undo step, or none of them. An inner edit joins the outer.

        `keep` gets the saved step in place of the undo list.
        """
        if self._open_step:
            yield self._open_step
            return
        step = self._open_step = Step(self.store, title)
        try:
            with self.store.transaction():
                yield step
                _mark_stale(step)
        finally:
            self._open_step = None
            self._forget()
        if keep:
            keep(step)
        elif step.changes:
            self._done.append(step)
            self._undone.clear()
        if step.changes or keep:
            self.announce()

    def current(self, kind: type[R], record_id: str) -> R:
        """Return a record that must exist."""
        record = self.store.get(kind, record_id)
        if record is None:
            raise ConflictError
        return record

    def change(self, kind: type[R], record_id: str, edited: Callable[[R], R], title: str) -> None:
        """Replace a record by `edited` of its saved state, which keeps what another window wrote to it."""
        with self.edit(title) as step:
            step.put(edited(self.current(kind, record_id)))

    @property
    def undo_title(self) -> str | None:
        """What `undo` would take back, such as "Draw outline"."""
        return self._done[-1].title if self._done else None

    @property
    def redo_title(self) -> str | None:
        return self._undone[-1].title if self._undone else None

    def undo(self) -> None:
        self._revert(self._done, self._undone)

    def redo(self) -> None:
        self._revert(self._undone, self._done)

    def clear_history(self) -> None:
        """Forget every step, after the store was changed beneath them."""
        self._done.clear()
        self._undone.clear()
        self.announce()

    def _forget(self) -> None:
        """Drop whatever a subclass has cached."""

    def _revert(self, source: deque[Step], target: deque[Step]) -> None:
        if not source:
            return

        def move(inverse: Step) -> None:
            source.pop()
            target.append(inverse)

        try:
            with self.edit(source[-1].title, move) as inverse:
                inverse.revert(source[-1])
        except ConflictError:
            source.pop()  # it can never apply again, and would block the steps beneath it
            self.announce()
            raise


def basis_of(store: Store, outline: Outline, *, all_sections: bool) -> str:
    """Return a digest of what a model is shown: one outline, or every section of its nodule."""
    outlines = store.find(Outline, nodule_id=outline.nodule_id) if all_sections else [outline]
    drawn = [
        (each.frame_key, each.points.tobytes()) for each in outlines if each.form is not Form.INTERPOLATED
    ]
    return digest(sorted(drawn) if all_sections else outline.points.tobytes())


def _mark_stale(step: Step) -> None:
    store = step.store
    nodule_ids = {outline.nodule_id for outline in step.touched(Outline)}
    answers = {
        answer.id: answer
        for nodule_id in nodule_ids
        for answer in store.select(
            Answer, "outline_id IN (SELECT id FROM outlines WHERE nodule_id = ?)", nodule_id
        )
    }
    written = (key for key, change in step.changes.items() if change.kind is Answer)
    answers |= {key: answer for key in written if (answer := store.get(Answer, key))}
    for answer in answers.values():
        if outline := store.get(Outline, answer.outline_id):
            stale = answer.basis != basis_of(store, outline, all_sections=len(answer.section_keys) > 1)
            if stale != answer.stale:
                step.put(replace(answer, stale=stale))
