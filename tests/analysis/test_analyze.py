import json
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import thyroview
from tests.analysis.builders import flat_frame, write_model, write_plugin
from thyroview.analysis import discovery
from thyroview.analysis.card import Head, LabelKind, read_card, write_card
from thyroview.analysis.errors import ModelError, PluginError, RequestError
from thyroview.analysis.manifest import read_manifest
from thyroview.analysis.result import Band, Cut
from thyroview.geometry import bounding_box
from thyroview.imaging.series import Series

USES_NETWORK = """
def analyze(request, model):
    (output,) = model.network("net")(np.zeros((1, 1, 16, 16), np.float32))
    return Result([model.finding(0.6, features=output[0])])
"""
OPTIONS = """
[options.rule]
type = "choice"
title = "Rule"
choices = ["MIN", "SUM"]
default = "SUM"
[options.alpha]
type = "number"
title = "Alpha"
minimum = -1.5
maximum = 1.5
[options.flip]
type = "switch"
title = "Flip"
"""


@pytest.mark.parametrize(
    ("level", "label", "band"),
    [
        (51, "benign", "low"),
        (102, "benign", "indeterminate"),
        (153, "malignant", "indeterminate"),
        (204, "malignant", "high"),
    ],
)
def test_label_and_band_come_from_the_card(home, level, label, band):
    write_plugin(home, card={})
    (finding,) = thyroview.analyze(flat_frame(level), plugin="bright").findings
    assert (finding.score, finding.label, finding.band) == (pytest.approx(level / 255), label, band)
    assert finding.verdict == f"{band.capitalize()} suspicion"
    assert finding.whole_frame


@pytest.mark.parametrize("card", [{"label_kind": LabelKind.SIMULATED}, {"classes": ("smooth", "irregular")}])
def test_only_a_model_taught_malignancy_on_real_cases_speaks_of_suspicion(home, card):
    write_plugin(home, card=card)
    assert "suspicion" not in thyroview.analyze(flat_frame(), "bright").findings[0].verdict


def test_a_model_without_fitted_cuts_is_always_indeterminate(home):
    write_plugin(home)
    assert {thyroview.analyze(flat_frame(level), "bright").findings[0].band for level in (1, 255)} == {
        Band.INDETERMINATE
    }


def test_a_series_of_stills_is_asked_frame_by_frame(home):
    write_plugin(home)
    steps = []
    series = Series.from_frames(flat_frame(level) for level in (51, 0, 204))
    result = thyroview.analyze(series, "bright", progress=lambda *step: steps.append(step))
    assert [(each.frame_index, round(each.score, 1)) for each in result.findings] == [(0, 0.2), (2, 0.8)]
    assert result.note == "1 of 3 frames got no answer: The frame is black."
    assert steps[-1] == (3, 3)
    assert thyroview.analyze(series[2], "bright").findings[0].frame_index == 2
    assert (
        thyroview.analyze(Series.from_frames([flat_frame(0)] * 2), "bright").declined == "The frame is black."
    )


def test_who_gets_the_series(home):
    code = "def analyze(request, model): return Result(note=str(request.series and len(request.series)))"
    write_plugin(home, "cine", code, extra="follows_cine = true")
    write_plugin(home, "volume", code, needs="series")
    frames = [flat_frame(1), flat_frame(2)]
    cine = Series.from_frames(frames, frame_times_ms=[30, 30])
    asked = [
        (cine, "cine"),
        (Series.from_frames(frames), "cine"),
        (Series.from_frames(frames[:1]), "cine"),
        (cine[1], "volume"),
    ]
    assert [thyroview.analyze(*each).note for each in asked] == ["2", "None", "None", "1"]


def test_the_wrong_modality_and_a_missing_outline_are_declined(home):
    write_plugin(home, needs="contour")
    assert "this is CT" in thyroview.analyze(flat_frame(modality="CT"), "bright").declined
    assert "MR" in thyroview.analyze(flat_frame(modality="MR")).declined
    assert "needs an outline" in thyroview.analyze(flat_frame(), "bright").declined
    (finding,) = thyroview.analyze(flat_frame(), "bright", box=(200, 40, 20, 10)).findings
    assert bounding_box(finding.contour) == pytest.approx((20, 10, 79, 40))


@pytest.mark.parametrize(
    ("hint", "cause"),
    [
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": (1, 2, 3, np.nan)}, "four numbers"),
        ({"box": (5, 5, 5, 20)}, "no width"),
        ({"box": (100, 100, 120, 120)}, "outside the 80 x 60"),
        ({"point": (-3, 4)}, "outside"),
        ({"contour": []}, "N x 2"),
        ({"contour": "round"}, "N x 2"),
        ({"contour": [(0, 0), (1e12, 0), (0, 9)]}, "far outside"),
        ({"box": (1, 2, 9, 9), "point": (3, 3)}, "not several"),
        ({"options": {"gamma": 1}}, "no option 'gamma'"),
        ({"options": {"alpha": 2}}, "from -1.5 to 1.5"),
        ({"options": {"alpha": "nan"}}, "from -1.5 to 1.5"),
        ({"options": {"rule": "mean"}}, "one of MIN, SUM"),
    ],
)
def test_a_senseless_request_names_its_fault(home, hint, cause):
    write_plugin(home, extra=OPTIONS)
    with pytest.raises(RequestError, match=cause):
        thyroview.analyze(flat_frame(), "bright", **hint)


def test_options_are_typed_whether_given_as_values_or_as_text(home):
    manifest = read_manifest(write_plugin(home, extra=OPTIONS))
    assert manifest.resolve_options({}) == {"rule": "SUM", "flip": False}
    given = {"rule": "min", "alpha": "-1", "flip": "True"}
    assert manifest.resolve_options(given) == {"rule": "MIN", "alpha": -1.0, "flip": True}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("None", "must return a Result"),
        ("Result([0.5])", "Model.finding"),
        ("Result([model.finding(float('nan'))])", "not within 0..1"),
        ("Result([model.finding(0.5, heatmap=np.zeros((2, 2)))])", "heatmap"),
        ("Result([model.finding(0.5, contour=[1, 2, 3])])", "N x 2"),
        ("Result(panels=('text',))", "panel"),
        ("__import__('sys').exit(3)", "SystemExit"),
        ("(", "SyntaxError"),
    ],
)
def test_a_faulty_answer_is_a_clear_error(home, answer, cause):
    write_plugin(home, code=f"def analyze(request, model): return {answer}")
    with pytest.raises((PluginError, ModelError), match=cause):
        thyroview.analyze(flat_frame(), "bright")


def test_listing_runs_no_plugin_code_and_a_broken_plugin_stops_no_other(home):
    write_plugin(home)
    write_plugin(home, "bomb", "raise SystemExit")
    manifest = write_plugin(home, "future") / "manifest.toml"
    manifest.write_text(manifest.read_text().replace("interface = 1", "interface = 2"))
    write_plugin(home, "cascade")
    (home / "plugins" / "empty").mkdir()
    before = set(sys.modules)
    catalogue = discovery.discover()
    assert not [name for name in set(sys.modules) - before if name.endswith(".plugin")]
    errors = {broken.name: broken.error for broken in catalogue.broken}
    assert "interface 2" in errors["future"]
    assert "manifest.toml" in errors["empty"]
    assert "already has the name" in errors["cascade"]
    assert catalogue.plugins["cascade"].package == "thyroview_plugins.cascade"
    with pytest.raises(PluginError, match="future is broken"):
        thyroview.analyze(flat_frame(), "future")
    assert thyroview.analyze(flat_frame(), "bright").findings


def test_a_damaged_network_is_refused(home):
    network = write_plugin(home, code=USES_NETWORK, card={}) / "model" / "net.onnx"
    content = bytearray(network.read_bytes())
    content[len(content) // 2] ^= 1
    network.write_bytes(content)
    with pytest.raises(ModelError, match="does not match the checksum"):
        thyroview.analyze(flat_frame(), "bright")


def test_models_are_installed_side_by_side_and_found_by_name(home, tmp_path):
    write_plugin(home, card={})
    write_model(tmp_path / "ours", low=Cut(0.9), high=Cut(0.95))
    assert [discovery.install_model(tmp_path / "ours").folder.name for _ in "12"] == ["ours", "ours-2"]
    assert thyroview.analyze(flat_frame(), model="ours").findings[0].band is Band.LOW
    with pytest.raises(ModelError, match="a model for bright, not for cascade"):
        thyroview.analyze(flat_frame(), "cascade", model="ours")


def test_an_adapted_model_borrows_the_shipped_networks(home, tmp_path):
    shipped = read_card(write_plugin(home, code=USES_NETWORK, card={}) / "model")
    features = thyroview.analyze(flat_frame(), "bright").findings[0].features
    write_card(
        tmp_path, shipped.changed(base=shipped.name, head=Head(weights=(1, 0, -2, 0), gain=0.5, bias=0.1))
    )
    expected = 1 / (1 + np.exp(-(features[0] - 2 * features[2] + 0.5 * np.log(1.5) + 0.1)))
    assert thyroview.analyze(flat_frame(), model=tmp_path).findings[0].score == pytest.approx(expected)


def test_a_newer_card_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "card.json").write_text('{"format": 2}')
    with pytest.raises(ModelError, match="newer ThyroView"):
        read_card(tmp_path)


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "../x", "é"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["../net", "threshold"]), inner)
    ),
    max_leaves=3,
)
MUTATIONS = settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)


@MUTATIONS
@given(data=st.data())
def test_a_mutated_card_gives_a_result_or_one_clear_line(home, tmp_path, data):
    if not (home / "plugins").exists():
        write_plugin(home, code=USES_NETWORK, card={})
    fields = write_model(tmp_path).model_dump(mode="json")
    fields[data.draw(st.sampled_from(sorted(fields)))] = data.draw(JUNK)
    text = json.dumps(fields)
    (tmp_path / "card.json").write_text(
        text[: data.draw(st.sampled_from([None, None, None, len(text) // 2]))]
    )
    try:
        assert 0 <= thyroview.analyze(flat_frame(), "bright", model=tmp_path).findings[0].score <= 1
    except ModelError as error:
        assert "\n" not in str(error)


@MUTATIONS
@given(
    place=st.integers(0, 330),
    length=st.integers(0, 12),
    junk=st.sampled_from([b"", b"[", b"7", b"\xff", b'"']),
)
def test_a_mutated_manifest_is_listed_as_working_or_broken(home, place, length, junk):
    if not (home / "plugins").exists():
        (write_plugin(home, extra=OPTIONS) / "manifest.toml").rename(home / "sound.toml")
    sound = (home / "sound.toml").read_bytes()
    (home / "plugins" / "bright" / "manifest.toml").write_bytes(
        sound[:place] + junk + sound[place + length :]
    )
    catalogue = discovery.discover()
    working = [plugin for plugin in catalogue.plugins.values() if plugin.folder.name == "bright"]
    errors = [broken.error for broken in catalogue.broken if broken.name == "bright"]
    assert len(working) + len(errors) == 1
    assert "\n" not in "".join(errors)
