import weakref
from dataclasses import replace

import numpy as np
import pytest
from recordings import compensated, relabelled, table, unlabelled

from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.tubes import Tube, describe_tube, group_tubes, match_panel
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import MARKERS, simulate_donor


@pytest.fixture(scope="module")
def raw():
    return simulate_donor(0).marrow(5000).recording


@pytest.fixture(scope="module")
def panel(raw):
    return propose_panel([raw])


def groups(*recordings, **options):
    tubes = [Tube.model_validate_json(describe_tube(own).model_dump_json()) for own in recordings]
    return group_tubes(tubes, **options)


def rescaled(recording, factor, *, stated):
    channels = [replace(c, top=c.top * factor if stated else None) for c in recording.channels]
    return replace(recording, name="odd.fcs", values=recording.values * factor, channels=channels)


def test_a_saved_panel_prepares_a_file_identically(raw, panel):
    saved = Panel.model_validate_json(panel.model_dump_json())
    assert saved == panel == propose_panel([raw])
    assert panel.names == tuple(MARKERS)
    first, second = prepare(raw, panel), prepare(raw, saved)
    assert np.array_equal(first.events, second.events)
    assert first.report == second.report.model_validate_json(second.report.model_dump_json())


def test_a_proposal_holds_on_to_no_recording(raw):
    alive = []

    def recordings():
        for _ in range(6):
            assert sum(reference() is not None for reference in alive) <= 1
            values = raw.values.copy()
            alive.append(weakref.ref(values))
            yield replace(raw, values=values)

    propose_panel(recordings())
    assert len(alive) == 6


def test_order_and_spelling_of_channels_make_no_difference(raw, panel):
    order = np.random.default_rng(0).permutation(len(raw.channels))
    respelt = relabelled(raw, {"V450-A": "Anti-HLA_DR V450-A", "V500-A": "cd45"})
    channels = tuple(respelt.channels[i] for i in order)
    shuffled = replace(respelt, values=raw.values[:, order], channels=channels)
    np.testing.assert_allclose(
        prepare(shuffled, panel).events, prepare(raw, panel).events, atol=1e-6
    )


def test_another_tube_is_refused_with_its_differences(raw, panel):
    other = relabelled(raw, {"APC-A": "CD3 APC"})
    lost = next(marker.name for marker in panel.markers if marker.detector == "APC")
    message = f"relabelled.fcs is of another tube.*{lost} is missing; CD3 is extra"
    with pytest.raises(InputError, match=message):
        prepare(other, panel)
    with pytest.raises(InputError, match=message):
        propose_panel([other, raw, raw])
    assert groups(other, raw, raw) == [[1, 2], [0]]
    assert groups(other, raw, aliases={"CD3": lost}) == [[0, 1]]
    assert groups(other, raw, ignored=["cd3", lost]) == [[0, 1]]


def test_an_ignored_marker_still_takes_part_in_compensation(raw, panel):
    smaller = propose_panel([raw], ignored=["CD13"]).edited(steps=())
    columns = [panel.names.index(name) for name in smaller.names]
    assert "CD13" not in smaller.names
    whole = prepare(raw, panel.edited(steps=())).events
    assert np.array_equal(prepare(raw, smaller).events, whole[:, columns])


def test_a_changed_fluorochrome_is_named_but_accepted(raw, panel):
    changed = relabelled(raw, {"V500-A": "CD45 KO"})
    assert match_panel(describe_tube(changed), panel).fits
    warnings = prepare(changed, panel).report.warnings
    assert [flag.text for flag in warnings] == ["CD45 is on Krome Orange, not V500."]


def test_a_file_that_names_no_markers_works_by_detector(raw, panel):
    bare = unlabelled(raw)
    assert propose_panel([bare]).names[:4] == ("FSC", "SSC", "PerCP-Cy5.5", "PE")
    assert propose_panel([bare, raw]) == panel
    assert np.array_equal(prepare(bare, panel).events, prepare(raw, panel).events)
    assert groups(bare, raw) == [[0, 1]]


def test_detectors_are_not_trusted_where_they_are_ambiguous(raw):
    bare = unlabelled(raw)
    assert len(groups(bare, raw, relabelled(raw, {"APC-A": "CD3"}))) == 3
    labels = {channel.name: channel.label.split(" ")[0] for channel in raw.channels}
    swapped = relabelled(raw, {"APC-A": labels["PE-A"], "PE-A": labels["APC-A"]})
    assert groups(raw, swapped, bare) == [[0, 1], [2]]
    with pytest.raises(InputError, match="is missing"):
        propose_panel([raw, swapped, bare])


def test_one_unknown_dye_does_not_cost_the_other_detectors(raw):
    names = ["FITC-A", "PE-A", "APC-A", "Zombie NIR-A"]
    panel = propose_panel([table("t.csv", names, raw.values[:, 3:7])])
    assert panel.names == ("FITC", "PE", "APC", "Zombie NIR")


@pytest.mark.parametrize(
    ("factor", "stated", "cause"),
    [(4, True, "range is 1,048,576, not 262,144"), (4, False, "scatter"), (0.01, False, "reach")],
)
def test_files_on_different_ranges_are_never_mixed(raw, panel, factor, stated, cause):
    odd = rescaled(raw, factor, stated=stated)
    with pytest.raises(InputError, match=f"odd.fcs is on another scale.*{cause}"):
        prepare(odd, panel)
    with pytest.raises(InputError, match=r"odd\.fcs"):
        propose_panel([odd, raw, raw])
    assert groups(raw, odd) == [[0], [1]]


@pytest.mark.parametrize("top", [1, 4.5, 1024, 4096])
def test_transformed_data_is_left_alone_and_never_mixed_with_raw(raw, panel, top):
    shown = table("shown.csv", panel.names, top * prepare(raw, panel.edited(steps=())).events)
    own = propose_panel([shown])
    assert np.array_equal(prepare(shown, own).events, shown.values)
    with pytest.raises(InputError, match="already transformed, not linear"):
        prepare(shown, panel)
    with pytest.raises(InputError, match="linear, not already transformed"):
        prepare(raw, own)
    with pytest.raises(InputError, match="another scale"):
        prepare(replace(shown, values=shown.values / 4), own)


def test_a_linear_table_is_prepared_like_the_file_that_it_came_from(raw, panel):
    names = [(channel.name, channel.label) for channel in raw.channels]
    export = table("export.csv", names, compensated(raw).values)
    assert groups(raw, export) == [[0, 1]]
    assert [m.transform for m in propose_panel([export]).markers] == [
        marker.transform for marker in panel.markers
    ]


def test_the_transform_can_be_chosen(raw):
    assert propose_panel([raw], transform="arcsinh").markers[-1].transform.kind == "arcsinh"
    linear = prepare(raw, propose_panel([raw], transform="none"))
    np.testing.assert_allclose(linear.events[:, 2:], compensated(raw).values[:, 3:-1], atol=0.02)


def test_a_file_of_one_event_is_prepared():
    flowers = [table("f.csv", ["Petal.Length", "Petal.Width"], [[n, 0.2]]) for n in (1, 7)]
    assert prepare(flowers[1], propose_panel(flowers)).events.tolist() == [[7, np.float32(0.2)]]
