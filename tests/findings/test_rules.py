import itertools
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.findings.builders import PLAIN
from thyroview.findings.exam import Axes, System
from thyroview.findings.rules.advice import Action, Advice, advise, advise_incidental, limit_acr
from thyroview.findings.rules.categories import Category, categorize, doubt
from thyroview.findings.rules.growth import growth
from thyroview.findings.worksheet import Composition as C
from thyroview.findings.worksheet import Echogenicity as E
from thyroview.findings.worksheet import Focus as F
from thyroview.findings.worksheet import Margin as M
from thyroview.findings.worksheet import Shape as S
from thyroview.findings.worksheet import Worksheet

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
FNA, CONSIDER, FOLLOW, NOTHING = Action.FNA, Action.CONSIDER_FNA, Action.FOLLOW, Action.NOTHING


def sheet(*features, eccentric=False):
    names = {C: "composition", E: "echogenicity", S: "shape", M: "margin"}
    fields = {names[type(feature)]: feature for feature in features if not isinstance(feature, F)}
    foci = frozenset(feature for feature in features if isinstance(feature, F))
    return replace(PLAIN, **fields, foci=foci, eccentric_solid_part=eccentric)


def levels(worksheet):
    return tuple(categorize(worksheet, system).level for system in System)


def test_the_published_cases():
    """Figure 4 of PMC8446497: 14 mm and 12 mm."""
    first, second = sheet(F.PUNCTATE), sheet(C.MIXED, E.HYPOECHOIC, F.PUNCTATE)
    names = [[categorize(case, system).name for system in System] for case in (first, second)]
    assert names == [
        ["TR4", "category 5", "category 4", "unclassified"],
        ["TR4", "category 5", "category 4", "high suspicion"],
    ]
    actions = [advise(categorize(first, system), 14, 50).action for system in System]
    assert actions == [FOLLOW, FNA, CONSIDER, Action.UNDECIDED]
    assert [advise(categorize(second, system), 12, 50).action for system in System] == [
        FOLLOW,
        FNA,
        CONSIDER,
        FNA,
    ]


@pytest.mark.parametrize(
    ("features", "points", "level"),
    [
        ((C.CYSTIC, E.ANECHOIC), 0, 1),
        ((C.SPONGIFORM, E.HYPOECHOIC, F.PUNCTATE), 0, 1),
        ((C.MOSTLY_SPONGIFORM,), 0, 1),
        ((C.MIXED,), 2, 2),
        ((), 3, 3),
        ((C.UNDETERMINED, E.UNDETERMINED, M.UNDETERMINED), 3, 3),
        ((C.CALCIFIED, E.HYPERECHOIC, M.ILL_DEFINED, S.ROUND, F.COMET_TAIL), 3, 3),
        ((E.HYPOECHOIC,), 4, 4),
        ((F.MACROCALCIFICATION,), 4, 4),
        ((E.VERY_HYPOECHOIC,), 5, 4),
        ((M.LOBULATED,), 5, 4),
        ((M.IRREGULAR,), 5, 4),
        ((F.PERIPHERAL,), 5, 4),
        ((F.PERIPHERAL, F.EXTRUDING_RIM), 5, 4),
        ((S.TALLER,), 6, 4),
        ((M.EXTRATHYROIDAL,), 6, 4),
        ((E.HYPOECHOIC, F.PUNCTATE), 7, 5),
        ((F.MACROCALCIFICATION, F.PERIPHERAL, F.PUNCTATE), 9, 5),
        ((E.VERY_HYPOECHOIC, S.TALLER, M.EXTRATHYROIDAL, *F), 17, 5),
    ],
)
def test_acr_points(features, points, level):
    assert categorize(sheet(*features), System.ACR) == Category(System.ACR, level, points)


@pytest.mark.parametrize(
    ("features", "eu", "korean", "ata"),
    [
        ((C.CYSTIC, E.ANECHOIC), 2, 2, 1),
        ((C.SPONGIFORM,), 2, 2, 2),
        ((C.MOSTLY_SPONGIFORM,), 3, 2, 2),
        ((C.SPONGIFORM, E.HYPOECHOIC), 4, 3, 2),
        ((C.SPONGIFORM, F.PUNCTATE), 5, 4, None),
        ((C.MIXED,), 3, 3, 2),
        ((C.MIXED, F.COMET_TAIL), 3, 2, 2),
        ((C.MIXED, F.COMET_TAIL, M.IRREGULAR), 5, 4, None),
        ((C.MIXED, E.HYPOECHOIC), 4, 3, 2),
        ((), 3, 3, 3),
        ((F.COMET_TAIL, E.HYPERECHOIC), 3, 3, 3),
        ((S.ROUND,), 5, 3, 3),
        ((M.ILL_DEFINED,), None, 3, 3),
        ((S.TALLER,), 5, 4, None),
        ((E.HYPOECHOIC,), 4, 4, 4),
        ((E.HYPOECHOIC, M.ILL_DEFINED), None, 4, None),
        ((E.VERY_HYPOECHOIC,), 5, 4, 4),
        ((E.HYPOECHOIC, S.TALLER), 5, 5, 5),
        ((E.HYPOECHOIC, M.LOBULATED), 5, 5, 5),
        ((E.HYPOECHOIC, M.EXTRATHYROIDAL), 5, 5, 5),
        ((E.HYPOECHOIC, F.PUNCTATE), 5, 5, 5),
        ((E.HYPOECHOIC, F.PERIPHERAL), 4, 4, 4),
        ((E.HYPOECHOIC, F.EXTRUDING_RIM), 4, 4, 5),
        ((C.CALCIFIED, E.UNDETERMINED), None, 4, None),
    ],
)
def test_pattern_systems(features, eu, korean, ata):
    assert levels(sheet(*features))[1:] == (eu, korean, ata)


def test_ata_asks_about_an_eccentric_solid_part():
    assert categorize(sheet(C.MIXED, eccentric=True), System.ATA).level == 3
    assert "eccentric" in categorize(sheet(C.MIXED, eccentric=None), System.ATA).pending


@pytest.mark.parametrize(
    ("system", "level", "last_below", "below", "above"),
    [
        (System.ACR, 3, 14.9, NOTHING, FOLLOW),
        (System.ACR, 3, 24.9, FOLLOW, FNA),
        (System.ACR, 4, 9.9, NOTHING, FOLLOW),
        (System.ACR, 4, 14.9, FOLLOW, FNA),
        (System.ACR, 5, 4.9, NOTHING, FOLLOW),
        (System.ACR, 5, 9.9, FOLLOW, FNA),
        (System.EU, 3, 20.0, NOTHING, FNA),
        (System.EU, 4, 15.0, NOTHING, FNA),
        (System.EU, 5, 10.0, CONSIDER, FNA),
        (System.K, 3, 20.0, NOTHING, FNA),
        (System.K, 4, 10.0, NOTHING, CONSIDER),
        (System.K, 4, 15.0, CONSIDER, FNA),
        (System.K, 5, 4.9, NOTHING, CONSIDER),
        (System.K, 5, 10.0, CONSIDER, FNA),
        (System.ATA, 2, 19.9, NOTHING, CONSIDER),
        (System.ATA, 3, 14.9, NOTHING, FNA),
        (System.ATA, 4, 9.9, NOTHING, FNA),
        (System.ATA, 5, 9.9, NOTHING, FNA),
    ],
)
def test_every_size_threshold_applies_to_the_printed_size(system, level, last_below, below, above):
    actions = [advise(Category(system, level), last_below + step, 18).action for step in (0, 0.04, 0.06, 0.1)]
    assert actions == [below, below, above, above]


@pytest.mark.parametrize(
    ("level", "when"), [(3, "at 1, 3 and 5 years"), (4, "at 1, 2, 3 and 5"), (5, "yearly")]
)
def test_acr_follow_up_years(level, when):
    assert when in advise(Category(System.ACR, level), 30 - 5 * level, 50).text


def test_no_size_based_advice_for_a_child_or_without_millimetres():
    for system in System:
        assert advise(Category(system, 5), 30, 17).action is Action.UNDECIDED
        assert advise(Category(system, 5), None, 50).action is Action.UNDECIDED
        assert advise(Category(system, 1 if system is System.ATA else 2), 80, 50).action is NOTHING


def test_all_worksheets():
    every_foci = [frozenset(chosen) for count in range(6) for chosen in itertools.combinations(F, count)]
    for fields in itertools.product(C, E, S, M, every_foci):
        worksheet = Worksheet(*fields, eccentric_solid_part=False)
        acr, eu, korean, ata = (categorize(worksheet, system) for system in System)
        if worksheet.echogenicity is E.ANECHOIC and worksheet.composition is not C.CYSTIC:
            assert all(each.pending and not each.level for each in (acr, eu, korean, ata))
            continue
        assert acr.level and acr.points != 1
        assert not (eu.pending or korean.pending or ata.pending)
        assert korean.level != 5 or (eu.level == ata.level == 5 and acr.points >= 6)
        if worksheet.has(F.PUNCTATE) or worksheet.shape is S.TALLER or worksheet.irregular:
            assert eu.level == 5
            assert acr.level >= 4 or doubt(worksheet)
            assert all(each.level is None or each.level >= 4 or doubt(worksheet) for each in (korean, ata))


answered = st.builds(
    Worksheet, *map(st.sampled_from, (C, E, S, M)), st.frozensets(st.sampled_from(F)), st.booleans()
)


@seeded
@given(answered, st.sampled_from(["composition", "echogenicity", "shape", "margin", "foci"]))
def test_an_unanswered_feature_is_never_zero_points(worksheet, name):
    gapped = replace(worksheet, **{name: None})
    for system in System:
        category = categorize(gapped, system)
        settled = system is System.ACR and (gapped.spongiform or gapped.composition is C.CYSTIC)
        assert settled or (category.pending and advise(category, 50, 50).action is Action.UNDECIDED)


@seeded
@given(answered, st.sampled_from([{"shape": S.TALLER}, {"margin": M.EXTRATHYROIDAL}, {"foci": frozenset(F)}]))
def test_a_suspicious_feature_never_lowers_a_category(worksheet, worse):
    for before, after in zip(levels(worksheet), levels(replace(worksheet, **worse)), strict=True):
        assert not (before and after) or after >= before


@seeded
@given(answered, st.sampled_from(System), st.floats(0.1, 60), st.floats(0, 30))
def test_a_larger_nodule_never_gets_less_and_unclassified_is_never_no_fna(worksheet, system, size, more):
    category = categorize(worksheet, system)
    small, large = (advise(category, each, 50).action for each in (size, size + more))
    if category.level is None:
        assert small is large is Action.UNDECIDED
    else:
        assert [NOTHING, FOLLOW, CONSIDER, FNA].index(small) <= [NOTHING, FOLLOW, CONSIDER, FNA].index(large)


def test_acr_biopsies_two_and_follows_four_and_names_the_rest():
    limited = limit_acr([Advice(FOLLOW, "f"), *[Advice(FNA, "b")] * 3, *[Advice(FOLLOW, "f")] * 3])
    assert [advice.action for advice in limited] == [FOLLOW, FNA, FNA, FOLLOW, FOLLOW, FOLLOW, NOTHING]
    assert "Meets the FNA threshold" in limited[3].text
    assert "Meets the follow-up threshold" in limited[6].text


@pytest.mark.parametrize(
    ("size", "age", "signs", "limited", "action"),
    [
        (3, 80, True, True, Action.ULTRASOUND),
        (None, None, True, None, Action.ULTRASOUND),
        (40, 80, False, True, NOTHING),
        (9.94, 34, False, False, NOTHING),
        (9.96, 34, False, False, Action.ULTRASOUND),
        (14.94, 35, False, False, NOTHING),
        (14.96, 35, False, False, Action.ULTRASOUND),
        (9.9, None, False, False, NOTHING),
        (10, None, False, False, Action.UNDECIDED),
        (14.9, None, False, False, Action.UNDECIDED),
        (15, None, None, None, Action.ULTRASOUND),
        (5, 50, None, False, Action.UNDECIDED),
        (40, 80, None, True, Action.UNDECIDED),
        (30, 17, False, False, Action.UNDECIDED),
        (None, 50, False, False, Action.UNDECIDED),
    ],
)
def test_incidental_nodule_on_ct(size, age, signs, limited, action):
    assert advise_incidental(size, age, warning_signs=signs, limited_life=limited).action is action


@pytest.mark.parametrize(
    ("before", "after", "significant"),
    [
        ((10, 10, 10), (12, 12, 10), True),
        ((10, 10, 10), (12, 11.9, 10), False),
        ((10, 10, 10), (11.96, 11.96, 9), True),
        ((9, 9, 10), (10.9, 10.9, 10), False),
        ((9, 9, 10), (11, 11, 10), True),
        ((20, 20, 20), (24, 23.9, 20), False),
        ((10.5, 10.5, 10), (12.6, 12.6, 10), True),
        ((10, 10, 10), (15, 10, 10), True),
        ((10, 10, 10), (14.9, 10, 10), False),
        ((10, 10, None), (12, 12, 12), True),
        ((10, 10, None), (10, 10, 30), None),
    ],
)
def test_significant_growth(before, after, significant):
    assert growth(Axes(*before), Axes(*after)).significant is significant


def test_growth_below_the_threshold_never_prints_as_the_threshold():
    assert growth(Axes(25, 10, 10), Axes(37.4, 10, 10)).describe() == "no significant growth (volume +49%)"
