"""A store of format 1, which held heatmaps as floats, opens whole."""

import sqlite3
from contextlib import closing

import numpy as np

from tests.findings.builders import finding, oval, study
from thyroview.findings.casebook import Casebook
from thyroview.findings.store import FILE_NAME, FORMAT_VERSION
from thyroview.render.builders import frame_scene, stored_items
from thyroview.render.painter import render
from thyroview.render.view import View

WRITTEN_BY_FORMAT_1 = (
    '{"dtype":"<f4","shape":[300,400],"part":[20,10,22,11],"data":"eAFjYGiwY2BgsGdgaABiEHAA0fYAIYoCew=="}'
)


def painted(casebook, frame):
    items = stored_items(frame, casebook.on_frame(frame.key))
    return render(frame_scene(frame, items=items), View(400, 300))


def version(home):
    with closing(sqlite3.connect(home / FILE_NAME)) as store:
        return store.execute("PRAGMA user_version").fetchone()[0]


def test_an_old_heatmap_is_read_and_painted_as_a_new_one(tmp_path):
    series, heat = study(), np.zeros((300, 400), np.float32)
    heat[10:12, 20:23] = [[0.25, 0.5, 1], [0, 0.75, 0.5]]
    with Casebook(tmp_path) as casebook:
        outline = casebook.add_outline(series, series[0], oval(80, 40))
        casebook.attach(outline, finding())
        plain = painted(casebook, series[0])
        casebook.attach(outline, finding(heatmap=heat))
        expected = painted(casebook, series[0])
    assert (expected != plain).any()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as store, store:
        store.execute(
            "UPDATE answers SET body = json_set(json_remove(body, '$.fields.finding.fields.packed_heatmap'), "
            "'$.fields.finding.fields.heatmap', json(?))",
            (WRITTEN_BY_FORMAT_1,),
        )
        store.execute("PRAGMA user_version = 1")

    with Casebook(tmp_path) as casebook:
        (answer,) = casebook.answers(outline.nodule_id)
        assert np.array_equal(answer.finding.heatmap, heat)
        assert np.array_equal(painted(casebook, series[0]), expected)
        assert version(tmp_path) == 1
        casebook.accept(series, answer.id)
        assert np.array_equal(painted(casebook, series[0])[:20, :30], expected[:20, :30])
        casebook.undo()
        assert np.array_equal(painted(casebook, series[0]), expected)
        casebook.redo()
        assert casebook.answers(outline.nodule_id)[0].accepted
    assert version(tmp_path) == FORMAT_VERSION
