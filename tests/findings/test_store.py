import datetime
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Picture

import thyroview
from tests.findings.builders import LAST_YEAR, PATIENT, finding, oval, picture, set_fields, speckle, study
from tests.findings.test_undo import snapshot
from thyroview.errors import ThyroViewError
from thyroview.findings import backup, casefile
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Exam, Nodule, Person
from thyroview.findings.marks import Outline, Text
from thyroview.findings.patients import delete_patient, join_exam, name_patient
from thyroview.findings.store import FILE_NAME, FORMAT_VERSION, DamagedStoreError, Store, StoreError
from thyroview.simulation.ultrasound_demo import write_demo_study

WRITER = """
import os, sys
from tests.findings.builders import oval, study
from thyroview.findings.casebook import Casebook
casebook, series = Casebook(), study()
for n in range(int(sys.argv[1])):
    print(casebook.add_outline(series, series[0], oval(20, 20)).id, flush=True)
if sys.argv[2:]:
    casebook.store.execute("PRAGMA cache_size=1")  # so that the unfinished step reaches the disk
    with casebook.edit("Cut short"):
        for n in range(40):
            casebook.add_outline(series, series[1], oval(20, 20))
        print("writing", flush=True)
        sys.stdin.read()
"""


def writer(request, *arguments):
    command = [sys.executable, "-c", WRITER, *arguments]
    return subprocess.Popen(
        command, cwd=request.config.rootpath, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def draw(casebook, series):
    return casebook.add_outline(series, series[0], oval(80, 40))


@pytest.mark.parametrize("arguments", [("5", "hang"), ("100000",)], ids=["inside a step", "at any moment"])
def test_a_killed_process_loses_no_saved_work_and_leaves_no_half_step(request, arguments):
    with writer(request, *arguments) as process:
        saved = [process.stdout.readline().strip() for _ in range(6)]
        process.kill()
        saved += process.stdout.read().split()
    with Store() as store:
        outlines = store.find(Outline)
        assert set(saved) - {"writing"} <= {outline.id for outline in outlines}
        assert len(outlines) == len(store.find(Nodule))
        assert not store.find(Outline, frame_key=study()[1].key)
        assert store.execute("PRAGMA integrity_check") == [("ok",)]


def test_two_processes_saving_at_once_on_a_new_store_lose_nothing(request):
    with writer(request, "30") as first, writer(request, "30") as second:
        saved = first.communicate()[0].split() + second.communicate()[0].split()
    with Store() as store:
        assert sorted(saved) == [outline.id for outline in store.find(Outline)]
        assert sorted(nodule.number for nodule in store.find(Nodule)) == list(range(1, 61))


def test_a_full_disk_is_reported_and_loses_nothing(casebook):
    series = study()
    outline = draw(casebook, series)
    before, heavy = snapshot(casebook.store), finding(seen=speckle(0))
    casebook.store.execute("PRAGMA max_page_count=1")  # SQLite then fails just as on a full disk
    with pytest.raises(StoreError, match="disk is full"):
        casebook.attach(outline, heavy)
    assert (snapshot(casebook.store), casebook.undo_title) == (before, "Draw outline")
    casebook.store.execute("PRAGMA max_page_count=1000000")
    assert casebook.attach(outline, heavy)


def test_a_write_that_the_system_refuses_loses_nothing(casebook, home):
    resource = pytest.importorskip("resource")
    series = study()
    outline = draw(casebook, series)
    before, limits = snapshot(casebook.store), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(StoreError, match="saved earlier is safe"):
            casebook.attach(outline, finding(seen=speckle(0)))
        with pytest.raises(StoreError):
            backup.back_up(home)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(backup.backup_folder(home).iterdir())
    with Store() as reopened:
        assert snapshot(reopened) == snapshot(casebook.store) == before


def test_a_newer_store_is_refused_untouched(home):
    with Casebook() as casebook:
        series = study()
        draw(casebook, series)
        with closing(sqlite3.connect(home / FILE_NAME)) as newer:
            newer.execute(f"PRAGMA user_version={FORMAT_VERSION + 1}")
        with pytest.raises(StoreError, match="newer"):
            draw(casebook, series)
    content = (home / FILE_NAME).read_bytes()
    with pytest.raises(StoreError, match="newer ThyroView") as refusal:
        Casebook()
    assert not isinstance(refusal.value, DamagedStoreError)
    assert (home / FILE_NAME).read_bytes() == content


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps the user's profile private by its own means")
def test_the_store_and_its_backups_are_the_users_alone(tmp_path):
    with Casebook(tmp_path / "new") as casebook:
        draw(casebook, study())
        backup.back_up(tmp_path / "new")
        paths = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
        assert len(paths) >= 5
        assert not any(path.stat().st_mode & 0o077 for path in paths)


def test_the_daily_backup_is_made_once_and_restores(casebook, home):
    series = study()
    draw(casebook, series)
    morning = snapshot(casebook.store)
    for _ in range(2):
        with Casebook() as window:
            window.refresh()
    (daily,) = backup.list_backups(home)
    draw(casebook, series)
    evening = snapshot(casebook.store)
    with Casebook() as other:
        previous = backup.restore(casebook.store, daily)
        assert snapshot(casebook.store) == snapshot(other.store) == morning
    backup.restore(casebook.store, previous)
    assert snapshot(casebook.store) == evening
    assert casebook.store.execute("PRAGMA journal_mode") == [("wal",)]


def test_old_backups_are_pruned_and_a_failed_one_is_reported(casebook, home):
    first = backup.back_up(home)
    for day in range(1, 21):
        shutil.copy(first, first.with_name(f"2020-01-{day:02}_00-00-00-0_daily.sqlite"))
    left_over = first.with_name("killed.partial")
    left_over.touch()
    os.utime(left_over, (time.time() - 2e5,) * 2)
    casebook.refresh()
    casebook.backup.wait()
    names = sorted(path.name for path in first.parent.iterdir())
    assert (len(names), names[0][:10]) == (backup.KEPT + 1, "2020-01-08")
    shutil.rmtree(first.parent)
    first.parent.touch()
    with Casebook() as blocked:
        blocked.refresh()
        blocked.backup.wait()
        with pytest.raises(StoreError, match="daily backup failed"):
            blocked.refresh()
        blocked.refresh()


def test_a_damaged_store_gives_way_to_the_newest_sound_backup(home):
    with Casebook() as casebook:
        draw(casebook, study())
        saved, sound, broken = snapshot(casebook.store), backup.back_up(home), backup.back_up(home)
        broken.write_bytes(broken.read_bytes()[:9000])
        with pytest.raises(DamagedStoreError):
            backup.restore(casebook.store, broken)
    (home / FILE_NAME).write_bytes(b"not a database" * 500)
    with pytest.raises(DamagedStoreError):
        Casebook()
    assert backup.replace_damaged(home) == sound
    with Store() as store:
        assert snapshot(store) == saved
    assert [path.read_bytes()[:3] for path in sound.parent.glob("*.damaged")] == [b"not"]


def test_a_deleted_patient_leaves_no_byte_in_the_store_or_its_backups(casebook, home):
    gone, kept, plain = (
        study(1),
        study(2, patient=replace(PATIENT, id="SIM-2", name="SIMULATED^Two")),
        picture(),
    )
    for series in (gone, kept, plain, study(3, date=LAST_YEAR)):
        draw(casebook, series)
    casebook.put_note(plain, plain[0], Text(plain[0].key, (1, 1), "a private remark"))
    backup.back_up(home)
    exam = casebook.exam(gone, gone[0])
    join_exam(casebook, plain, plain[0], exam.id)
    set_fields(casebook, exam, impression="a private remark" * 900)
    set_fields(casebook, exam, impression="")
    newest = backup.back_up(home)
    assert delete_patient(casebook, exam.patient_key) == []
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        if not path.name.endswith("-shm"):
            assert not any(
                word in path.read_bytes() for word in (b"SIMULATED, One", b"SIM-1", b"private remark")
            )
    assert casebook.undo_title is None
    backup.restore(casebook.store, newest)
    assert [exam.patient.id for exam in casebook.store.find(Exam)] == ["SIM-2"]
    assert len(casebook.on_frame(kept[0].key).outlines) == 1


def test_a_backup_that_cannot_be_searched_is_named(casebook, home):
    series = study()
    draw(casebook, series)
    broken = backup.back_up(home)
    broken.write_bytes(b"not a database" * 500)
    assert delete_patient(casebook, casebook.exam(series, series[0]).patient_key) == [broken]


def write_case(casebook, key, path, opened=()):
    with path.open("wb") as stream:
        return casefile.write_case(casefile.gather_case(casebook.store, key), opened, stream)


def test_a_case_travels_as_one_file_with_its_images_and_nobody_elses(casebook, tmp_path):
    files = write_demo_study(tmp_path / "study")
    Picture.fromarray(speckle(5)).save(tmp_path / "study/stranger.png")
    disc = shutil.make_archive(tmp_path / "disc", "zip", tmp_path / "study")
    opened = thyroview.load(disc)
    today = next(series for series in opened if series.file_name() == files[0].name)
    stranger = next(series for series in opened if series.file_name() == "stranger.png")
    casebook.attach(draw(casebook, today), finding(heatmap=np.ones((4, 4), np.float32)))
    expected = snapshot(casebook.store)
    draw(casebook, stranger)
    path = tmp_path / f"case{casefile.SUFFIX}"
    assert write_case(casebook, casebook.exam(today, today[0]).patient_key, path, opened) == 0
    with zipfile.ZipFile(path) as archive:
        assert sorted(name.rpartition("/")[2] for name in archive.namelist()[1:]) == [
            f.name for f in files[:4]
        ]
        assert str(tmp_path).encode() not in archive.read("case.json")
    with Casebook(tmp_path / "elsewhere") as there:
        for _ in range(2):
            casefile.import_case(there, casefile.read_case(path))
            assert snapshot(there.store) == expected
        assert sum(len(there.marked_frames(series)) for series in thyroview.load(path)) == 1
        assert there.on_frame(today[0].key).image.load().key == today[0].key
        there.undo()
        assert there.store.find(Exam) == []


def test_importing_keeps_work_done_here_unless_told_otherwise(casebook, tmp_path):
    series, path = study(), tmp_path / "case"
    nodule = casebook.nodule(draw(casebook, series).nodule_id)
    key = casebook.exam(series, series[0]).patient_key
    assert write_case(casebook, key, path) == 1  # frames in memory have no file to include
    with Casebook(tmp_path / "elsewhere") as there:
        casefile.import_case(there, casefile.read_case(path))
        set_fields(there, nodule, histology="benign")
        draw(there, series)
        write_case(there, key, path)
    own = draw(casebook, series)
    case = casefile.read_case(path)
    assert casefile.disagreements(casebook.store, case) == 1
    casefile.import_case(casebook, case)
    assert [(each.number, each.histology) for each in casebook.nodules(nodule.exam_id)] == [
        (1, ""),
        (2, ""),
        (3, ""),
    ]
    assert casebook.nodule(own.nodule_id).number == 2
    casefile.import_case(casebook, case, prefer_file=True)
    assert (casebook.nodule(nodule.id).histology, casebook.nodule(own.nodule_id).number) == ("benign", 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 99}', "newer ThyroView"),
        ("{", "not a readable"),
        ('{"format":1,"records":[{"type":"X"}]}', "not a readable"),
    ],
)
def test_a_bad_case_file_is_refused(tmp_path, content, cause):
    with zipfile.ZipFile(tmp_path / "case", "w") as archive:
        archive.writestr("case.json", content)
    with pytest.raises(ThyroViewError, match=cause):
        casefile.read_case(tmp_path / "case")


def test_a_case_file_damaged_on_its_way_is_refused(casebook, tmp_path):
    series, path = study(), tmp_path / "case"
    draw(casebook, series)
    write_case(casebook, casebook.exam(series, series[0]).patient_key, path)
    data = path.read_bytes()
    path.write_bytes(data[:39] + b"\xff" * 20 + data[59:])  # the start of the packed records
    with pytest.raises(ThyroViewError, match="not a readable"):
        casefile.read_case(path)


def test_no_query_of_daily_work_scans_a_table(casebook):
    """What keeps a store of 10,000 studies as fast as an empty one."""
    from thyroview.export.report import build_report

    series, plain, statements = study(), picture(), []
    casebook.store._connection.set_trace_callback(statements.append)
    outline = draw(casebook, series)
    casebook.accept(series, casebook.attach(outline, finding()).id)
    casebook.marked_frames(series)
    name_patient(
        casebook, casebook.register(plain, plain[0]).exam_id, Person("1", "A"), datetime.date(2020, 1, 1)
    )
    build_report(casebook, casebook.exam(series, series[0]), [series])
    casebook.remove_nodule(outline.nodule_id)
    casebook.undo()
    casebook.store._connection.set_trace_callback(None)
    for statement in {each for each in statements if each.startswith("SELECT") and "pragma" not in each}:
        plan = [row[3] for row in casebook.store.execute(f"EXPLAIN QUERY PLAN {statement}")]
        assert not [line for line in plan if line.startswith("SCAN") and "json_each" not in line], statement
