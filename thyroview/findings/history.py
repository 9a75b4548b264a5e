"""Steps of editing, and how to take one back without undoing another window's work."""

import dataclasses
from dataclasses import dataclass, field

from thyroview.findings import codec
from thyroview.findings.answer import Answer
from thyroview.findings.store import ConflictError, Record, Store


@dataclass
class Step:
    """Writes to the store, remembering each record as it was before and after. None is absent."""

    store: Store
    title: str
    changes: dict[str, tuple[Record | None, Record | None]] = field(default_factory=dict)

    def put(self, record: Record) -> None:
        before = self.store.get(type(record), record.id)
        if before is None or _differing(before, record):
            self.store.put(record)
            self._note(record.id, before, record)

    def delete(self, record: Record) -> None:
        """Remove a record and all that hangs on it."""
        current = self.store.get(type(record), record.id)
        for member in self.store.family(current) if current else ():
            self.store.delete(member)
            self._note(member.id, member, None)

    def absorb(self, later: "Step") -> None:
        for record_id, (before, after) in later.changes.items():
            self._note(record_id, before, after)

    def revert(self, step: "Step") -> None:
        """Take `step` back, field by field. What this writes is in turn the step that redoes it."""
        created = []
        for before, after in step.changes.values():
            if after is None:
                assert before is not None
                self.put(before)
            elif (current := self.store.get(type(after), after.id)) is None:
                if before is not None and not isinstance(after, Answer):  # a new run replaces a proposal
                    raise ConflictError
            elif before is None:
                created.append((after, current))
            else:
                changed = _differing(before, after)
                if (changed & _differing(after, current)) - _DERIVED and not _is_proposal(current):
                    raise ConflictError
                self.put(dataclasses.replace(current, **{name: getattr(before, name) for name in changed}))
        for after, current in created:
            foreign = [member for member in self.store.family(current) if member.id not in step.changes]
            if _differing(after, current) - _DERIVED:
                foreign.append(current)
            if not all(map(_is_proposal, foreign)):
                raise ConflictError
        for _, current in created:
            self.delete(current)

    def _note(self, record_id: str, before: Record | None, after: Record | None) -> None:
        first = self.changes.get(record_id, (before, None))[0]
        self.changes[record_id] = first, after
        if first is None and after is None:
            del self.changes[record_id]


_DERIVED = {"stale"}  # follows from the outlines, and is worked out again after every step


def _is_proposal(record: Record) -> bool:
    return isinstance(record, Answer) and not record.accepted


def _differing(a: Record, b: Record) -> set[str]:
    pairs = ((f.name, getattr(a, f.name), getattr(b, f.name)) for f in dataclasses.fields(a))
    return {name for name, x, y in pairs if x is not y and codec.to_json(x) != codec.to_json(y)}
