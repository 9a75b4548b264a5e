"""Steps of editing, and how to take one back without undoing another window's work."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from thyroview.findings.answer import Answer
from thyroview.findings.store import ConflictError, R, Record, Store

_DERIVED = {"stale"}  # follows from the outlines, and is worked out again after every step


class Change(NamedTuple):
    """A record's stored form before and after; None is absent. Packed, a heatmap costs little memory."""

    kind: type[Record]
    before: str | None
    after: str | None

    @property
    def fields(self) -> set[str]:
        """The names of the fields that differ, where the record exists on both sides."""
        before, after = (json.loads(body or '{"fields": {}}')["fields"] for body in self[1:])
        return {name for name in before | after if before.get(name) != after.get(name)}


@dataclass
class Step:
    """Writes to the store, and remembers what each write changed."""

    store: Store
    title: str
    changes: dict[str, Change] = field(default_factory=dict)

    def put(self, record: Record) -> None:
        before = self.store.body(type(record), record.id)
        self._note(record.id, Change(type(record), before, self.store.put(record)))

    def delete(self, record: Record) -> None:
        """Remove a record and all that hangs on it."""
        for member in self.store.family(record):
            self._note(member.id, Change(type(member), self.store.body(type(member), member.id), None))
            self.store.delete(member)

    def touched(self, kind: type[R]) -> list[R]:
        """Return the changed records of a kind, as they were before and after."""
        bodies = (body for change in self.changes.values() if change.kind is kind for body in change[1:])
        return [self.store.parse(kind, body) for body in bodies if body]

    def absorb(self, later: "Step") -> None:
        for record_id, change in later.changes.items():
            self._note(record_id, change)

    def revert(self, step: "Step") -> None:
        """Take `step` back, field by field. What this writes is in turn the step that redoes it."""
        created: list[Record] = []
        for record_id, change in step.changes.items():
            kind, before, after = change
            if after is None:
                assert before
                self.put(self.store.parse(kind, before))
            elif (current := self.store.body(kind, record_id)) is None:
                if before and kind is not Answer:  # a new run may have replaced a proposal
                    raise ConflictError
            else:
                record = self.store.parse(kind, current)
                since = set() if _is_proposal(record) else Change(kind, after, current).fields - _DERIVED
                if since & change.fields:
                    raise ConflictError
                if before:
                    self.put(self.store.parse(kind, _with_fields(current, before, change.fields)))
                else:
                    created.append(record)
        family = (member for record in created for member in self.store.family(record))
        if not all(member.id in step.changes or _is_proposal(member) for member in family):
            raise ConflictError
        for record in created:
            self.delete(record)

    def _note(self, record_id: str, change: Change) -> None:
        change = change._replace(before=self.changes.get(record_id, change).before)
        self.changes[record_id] = change
        if change.before == change.after:
            del self.changes[record_id]


def _is_proposal(record: Record) -> bool:
    return isinstance(record, Answer) and not record.accepted


def _with_fields(body: str, source: str, names: set[str]) -> str:
    merged, fields = json.loads(body), json.loads(source)["fields"]
    merged["fields"] |= {name: fields[name] for name in names if name in fields}
    return json.dumps(merged)
