import csv
import errno
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thyroview.export.files import ExportError, new_file, safe_name, write_file
from thyroview.export.table import csv_bytes


def test_nothing_is_replaced_unless_asked(tmp_path):
    paths = [write_file(tmp_path / "mask.nii.gz", content) for content in (b"1", b"2", b"3")]
    assert [path.name for path in paths] == ["mask.nii.gz", "mask-2.nii.gz", "mask-3.nii.gz"]
    assert paths[0].read_bytes() == b"1"
    assert write_file(paths[0], b"4", replace=True).read_bytes() == b"4"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_failed_write_leaves_the_old_file_and_no_part_of_the_new(tmp_path):
    old = write_file(tmp_path / "a.png", b"old")
    with pytest.raises(ExportError, match=r"a\.png: No space"), new_file(old, replace=True) as file:
        file.draft.write_bytes(b"ha")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(old, b"old")]


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=300) | st.sampled_from(["..", "../x", "C:\\x", "con.txt", "名" * 200]))
def test_any_text_makes_one_plain_file_name(text):
    name = safe_name(text)
    assert 0 < len(name.encode()) <= 151
    assert not set(name) & set('/\\:*?"<>|\0')
    assert name.strip(" .") == name
    assert name.split(".")[0].lower() not in ("con", "nul")


def test_cells_are_never_formulas():
    content = csv_bytes(["a"], [["=1+1", " @x", -1.5, None, 'Müller, "J"\nx']])
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
    assert rows[1] == ["'=1+1", "' @x", "-1.5", "", 'Müller, "J"\nx']
