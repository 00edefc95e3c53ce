import pytest

from marrowmap.core.cytometry.markers import key, measured, read_signal, read_signals


def markers(*channels, aliases=None):
    pairs = [(own, "") if isinstance(own, str) else own for own in channels]
    return [(own.marker, own.column) for own in measured(read_signals(pairs), aliases or {})]


@pytest.mark.parametrize(
    ("name", "label", "marker", "fluorochrome"),
    [
        ("FL3", "CD45-ECD", "CD45", "ECD"),
        ("FL10 INT LOG", "CD45 KrO", "CD45", "Krome Orange"),
        ("FL10-A", "CD45KO", "CD45", "Krome Orange"),
        ("V500-C-A", "CD45 V500-C-A", "CD45", "V500"),
        ("V500-A", "cd 45", "CD45", "V500"),
        ("CD45.V500.A", "", "CD45", "V500"),
        ("V450-A", "Anti-HLA-DR V450-A", "HLA-DR", "V450"),
        ("HLA_DR", "", "HLA-DR", ""),
        ("HLADR", "", "HLA-DR", ""),
        ("HLA.DR", "", "HLA-DR", ""),
        ("FL9-A", "HLA DR (Pacific Blue)", "HLA-DR", "Pacific Blue"),
        ("FJComp-PerCP-Cy5-5-A", "CD34", "CD34", "PerCP-Cy5.5"),
        ("Comp-APC-H7-A :: CD38", "", "CD38", "APC-H7"),
        ("<PE-Cy7-A>", "CD117", "CD117", "PE-Cy7"),
        ("FL5 Log", "CD117-PC7", "CD117", "PE-Cy7"),
        ("FL4-A", "CD33-PC5.5", "CD33", "PE-Cy5.5"),
        ("FL8-A", "CD11B APC-A750", "CD11b", "APC-AF750"),
        ("FL8-A", "CD11b-AA750", "CD11b", "APC-AF750"),
        ("FL1-A", "FITC CD45ra", "CD45RA", "FITC"),
        ("FL1-A", "CD235a", "CD235a", ""),
        ("FL1-A", "HLA-A", "HLA-A", ""),
        ("FL1-A", "κ FITC", "Kappa", "FITC"),
        ("BV421-A", "B220", "B220", "BV421"),
        ("NewDye 9-A", "CD4 NewDye 9-A", "CD4", ""),
        ("Sepal.Width", "", "Sepal.Width", ""),
        ("FL1-A", "FITC-A", "", "FITC"),
        ("FL3-A", "FL3 INT LIN", "", ""),
        ("APC-R700-A", "", "", "APC-R700"),
    ],
)
def test_reads_the_marker_and_fluorochrome(name, label, marker, fluorochrome):
    signal = read_signal(0, name, label)
    assert (signal.role, signal.marker, signal.fluorochrome) == (
        "fluorescence",
        marker,
        fluorochrome,
    )


def test_similar_markers_stay_apart():
    names = [
        "CD3",
        "CD33",
        "cyCD3",
        "CD34",
        "CD4",
        "CD45",
        "CD45RA",
        "CD45RO",
        "CD11b",
        "CD11c",
        "CD1a",
        "CD117",
        "CD62L",
        "CD62P",
    ]
    assert len({key(read_signal(0, "PE-A", f"{name} PE").marker) for name in names}) == len(names)


@pytest.mark.parametrize(
    "name", ["FSC-A", "FS INT", "FS INT LIN", "FS Lin", "FSC.A", "fsc", "FS-A"]
)
def test_forward_scatter_has_one_name(name):
    assert markers(name) == [("FSC", 0)]


def test_area_is_preferred_and_housekeeping_is_left_out():
    housekeeping = ["Time", "FSC-W", "FS TOF", "Width", "Event Count", "HDR-CE", "SampleID"]
    channels = [("PE-H", "CD13"), "SSC-H", "FSC-H", "SSC-A", "PE-A", "FSC-A", *housekeeping]
    assert markers(*channels) == [("FSC", 5), ("SSC", 3), ("CD13", 4)]


def test_the_compensated_twin_of_a_channel_is_preferred():
    assert markers(("PE-A", "CD13"), ("Comp-PE-A", "CD13")) == [("CD13", 1)]


def test_a_repeated_name_is_not_another_marker_or_detector():
    assert "CD32" not in {key(name) for name, _ in markers("CD3", "CD3 (2)")}
    assert markers("FL1", "FL1 (2)", "FL12") == [("", 0), ("", 1), ("", 2)]


def test_a_marker_on_two_fluorochromes_is_two_markers():
    assert markers(("FITC-A", "CD3"), ("PE-A", "CD3")) == [("CD3 (FITC)", 0), ("CD3 (PE)", 1)]


def test_an_alias_renames_a_marker_or_names_a_detector():
    aliases = {"c-Kit": "cd117", "APC-A": "CD33"}
    assert markers(("PE-A", "ckit PE"), "APC-A", aliases=aliases) == [("CD117", 0), ("CD33", 1)]
