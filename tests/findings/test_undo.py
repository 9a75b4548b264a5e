"""Random sequences of edits: undo walks back through every state, redo forward, and reopening keeps it."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.findings.builders import ct, finding, oval, set_fields, study
from thyroview.errors import ThyroViewError
from thyroview.findings import codec
from thyroview.findings.answer import Answer
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Nodule, Side
from thyroview.findings.followup import renumber
from thyroview.findings.image import Image
from thyroview.findings.marks import Arrow, Outline, Plane, Ruler, Text
from thyroview.findings.store import ConflictError
from thyroview.imaging.calibration import Calibration

EDITS = ("draw", "draw", "reshape", "remove", "note", "assign", "side", "number", "delete", "scale", "key")
MODEL_EDITS = ("propose", "accept", "reject")


def snapshot(store):
    records = [
        record for kind in (Nodule, Outline, Ruler, Arrow, Text, Answer) for record in store.find(kind)
    ]
    return codec.to_json([*records, *(i for i in store.find(Image) if i.key_image or i.manual_spacing)])


def apply(casebook, series, name, n):
    def pick(kind):
        records = casebook.store.find(kind)
        return records[n % len(records)]

    def reshape():
        old = pick(Outline)
        new = casebook.reshape(
            series, series[series.index_of(old.frame_key)], old.id, old.points + 1 + n / 50
        )
        casebook.attach(new, finding(n / 100))

    frame, shape = series[n % len(series)], oval(20 + n % 30, 20, 30 + n % 2 * 40, 48)
    {
        "draw": lambda: casebook.attach(casebook.add_outline(series, frame, shape), finding(n / 100)),
        "reshape": reshape,
        "remove": lambda: casebook.remove(series, pick(Outline)),
        "note": lambda: casebook.put_note(series, frame, Arrow(frame.key, (0, 0), (n, 5))),
        "assign": lambda: casebook.assign(series, pick(Outline).id, pick(Nodule).id, list(Plane)[n % 2]),
        "side": lambda: set_fields(casebook, pick(Nodule), side=list(Side)[n % 3]),
        "number": lambda: renumber(casebook, pick(Nodule).id, n % 3 + 1),
        "delete": lambda: casebook.remove_nodule(pick(Nodule).id),
        "scale": lambda: casebook.calibrate(series, frame, Calibration.manual((0, 0), (9, 0), n + 1)),
        "key": lambda: casebook.set_key_image(series, frame, bool(n % 2)),
        "propose": lambda: casebook.propose(series, "first", [finding(contour=shape)], frame),
        "accept": lambda: casebook.accept(series, pick(Answer).id),
        "reject": lambda: casebook.reject(pick(Answer).id),
    }[name]()


@settings(derandomize=True, deadline=None, max_examples=40, database=None, phases=[Phase.generate])
@given(
    st.booleans(),
    st.lists(st.tuples(st.sampled_from(EDITS + MODEL_EDITS), st.integers(0, 99)), min_size=6, max_size=16),
)
def test_undo_and_redo_retrace_any_edits(on_ct, edits):
    series = ct(range(4)) if on_ct else study()
    with tempfile.TemporaryDirectory() as folder:
        with Casebook(Path(folder)) as casebook:
            states = [snapshot(casebook.store)]
            for name, n in [("draw", 0), *edits]:
                steps = len(casebook._done)
                with suppress(ThyroViewError, ZeroDivisionError):  # refused, or nothing to pick
                    apply(casebook, series, name, n)
                if len(casebook._done) == steps:
                    assert snapshot(casebook.store) == states[-1]
                states[len(casebook._done) :] = [snapshot(casebook.store)]
            for expected in states[-2::-1]:
                casebook.undo()
                assert snapshot(casebook.store) == expected
            assert casebook.undo_title is None
            for expected in states[1:]:
                casebook.redo()
                assert snapshot(casebook.store) == expected
            assert casebook.store.execute("PRAGMA foreign_key_check") == []
        with Casebook(Path(folder)) as reopened:
            assert snapshot(reopened.store) == states[-1]


def test_two_windows_keep_each_others_fields_and_hear_of_them(casebook):
    series, heard = study(), []
    nodule = casebook.nodule(casebook.add_outline(series, series[0], oval(80, 40)).nodule_id)
    set_fields(casebook, nodule, side=Side.LEFT)
    casebook.add_listener(lambda: heard.append(True))
    with Casebook() as other:
        set_fields(other, nodule, histology="benign")
        assert other.nodule(other.add_outline(series, series[0], oval(20, 20, 50)).nodule_id).number == 2
    casebook.refresh()
    assert heard
    assert len(casebook.on_frame(series[0].key).outlines) == 2
    casebook.undo()
    assert (casebook.nodule(nodule.id).side, casebook.nodule(nodule.id).histology) == (None, "benign")


@pytest.mark.parametrize("their_work", ["field", "outline"])
def test_undo_never_takes_back_another_windows_work(casebook, their_work):
    series = study()
    outline = casebook.add_outline(series, series[0], oval(80, 40))
    with Casebook() as other:
        if their_work == "field":
            set_fields(other, other.nodule(outline.nodule_id), histology="benign")
        else:
            other.add_outline(series, series[1], oval(50, 40), nodule_id=outline.nodule_id)
    before = snapshot(casebook.store)
    with pytest.raises(ConflictError):
        casebook.undo()
    assert (snapshot(casebook.store), casebook.undo_title) == (before, None)
