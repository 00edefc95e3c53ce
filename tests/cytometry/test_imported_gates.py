import flowkit
import numpy as np
import pytest

from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.imported_gates import list_gates
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import plot_steps, prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import simulate_donor

STANDARD = "http://www.isac-net.org/std/Gating-ML/v2.0"
NAMESPACES = (
    f'xmlns:gating="{STANDARD}/gating" xmlns:transforms="{STANDARD}/transformations" '
    f'xmlns:data-type="{STANDARD}/datatypes"'
)


def dimension(name, tag="dimension", inner="", **attributes):
    text = " ".join(f'gating:{key.replace("_", "-")}="{own}"' for key, own in attributes.items())
    channel = f'<data-type:fcs-dimension data-type:name="{name}"/>'
    return f"<gating:{tag} {text}>{channel}{inner}</gating:{tag}>"


def vertices(*corners):
    point = '<gating:coordinate data-type:value="{}"/>' * 2
    return "".join(f"<gating:vertex>{point.format(*own)}</gating:vertex>" for own in corners)


RAW = {"compensation_ref": "uncompensated"}
LOGICLE = {"compensation_ref": "FCS", "transformation_ref": "logicle"}
GATING_ML = f"""<?xml version="1.0" encoding="UTF-8"?>
<gating:Gating-ML {NAMESPACES}>
  <data-type:custom_info>Smith.fcs</data-type:custom_info>
  <transforms:transformation transforms:id="logicle">
    <transforms:logicle transforms:T="262144" transforms:W="0.5"
      transforms:M="4.5" transforms:A="0"/>
  </transforms:transformation>
  <gating:PolygonGate gating:id="Cells">
    {dimension("FSC-A", **RAW)}{dimension("SSC-A", **RAW)}
    {vertices((30000, 0), (60000, 200000), (200000, 200000), (200000, 0))}
  </gating:PolygonGate>
  <gating:RectangleGate gating:id="Bright" gating:parent_id="Cells">
    {dimension("V500-A", min=0.6, **LOGICLE)}
  </gating:RectangleGate>
  <gating:RectangleGate gating:id="Early">{dimension("Time", max=0.8, **RAW)}</gating:RectangleGate>
  <gating:BooleanGate gating:id="Both"><gating:and>
    <gating:gateReference gating:ref="Bright"/><gating:gateReference gating:ref="Early"/>
  </gating:and></gating:BooleanGate>
  <gating:QuadrantGate gating:id="Split" gating:parent_id="Cells">
    {dimension("PE-A", "divider", "<gating:value>0.5</gating:value>", id="x", **LOGICLE)}
    <gating:Quadrant gating:id="Low">
      <gating:position gating:divider_ref="x" gating:location="0"/></gating:Quadrant>
    <gating:Quadrant gating:id="High">
      <gating:position gating:divider_ref="x" gating:location="1"/></gating:Quadrant>
  </gating:QuadrantGate>
  <gating:RectangleGate gating:id="Small" gating:parent_id="High">
    {dimension("FSC-A", max=100000, **RAW)}
  </gating:RectangleGate>
</gating:Gating-ML>"""


def parameter(name):
    return f'<data-type:parameter data-type:name="{name}"/>'


def spillover(name, into_v450, into_v500):
    entry = '<transforms:coefficient data-type:parameter="{}" transforms:value="{}"/>'
    entries = entry.format("V450-A", into_v450) + entry.format("V500-A", into_v500)
    return f'<transforms:spillover data-type:parameter="{name}">{entries}</transforms:spillover>'


LINEAR = (
    '<transforms:linear transforms:minRange="0" transforms:maxRange="262144">{}</transforms:linear>'
)
WORKSPACE = f"""<?xml version="1.0" encoding="UTF-8"?>
<Workspace flowJoVersion="10.8.1" nonAutoSaveFileName="Smith.wsp" {NAMESPACES}>
  <Groups><GroupNode name="All Samples"><Group name="All Samples">
    <SampleRefs><SampleRef sampleID="7"/></SampleRefs></Group></GroupNode></Groups>
  <SampleList><Sample>
    <DataSet uri="file:/Smith.fcs" sampleID="7"/>
    <transforms:spilloverMatrix name="Smith" prefix="Comp-" suffix="">
      <data-type:parameters>{parameter("V450-A")}{parameter("V500-A")}</data-type:parameters>
      {spillover("V450-A", 1, 0.2)}{spillover("V500-A", 0.08, 1)}
    </transforms:spilloverMatrix>
    <Transformations>
      {LINEAR.format(parameter("FSC-A"))}{LINEAR.format(parameter("SSC-A"))}
      <transforms:biex transforms:length="256" transforms:maxRange="262144" transforms:neg="0"
        transforms:width="-100" transforms:pos="4.42">{parameter("Comp-V500-A")}</transforms:biex>
    </Transformations>
    <Keywords><Keyword name="PATIENT ID" value="Smith"/></Keywords>
    <SampleNode name="Smith.fcs" sampleID="7"><Subpopulations>
      <Population name="Cells" owningGroup="" annotation="Smith"><Gate><gating:RectangleGate>
        {dimension("FSC-A", min=30000, max=250000)}{dimension("SSC-A", min=0, max=250000)}
        </gating:RectangleGate></Gate>
        <Subpopulations><Population name="Blasts" owningGroup=""><Gate><gating:PolygonGate>
          {dimension("Comp-V500-A")}{dimension("SSC-A")}
          {vertices((300, 0), (300, 60000), (2000, 60000), (4000, 0))}
        </gating:PolygonGate></Gate></Population></Subpopulations>
      </Population>
    </Subpopulations></SampleNode>
  </Sample></SampleList>
</Workspace>"""


@pytest.fixture(scope="module")
def fcs(tmp_path_factory):
    return simulate_donor(2).marrow(5000).write(tmp_path_factory.mktemp("gates") / "a.fcs")


@pytest.fixture(scope="module")
def panel(fcs):
    return propose_panel([read_events(fcs)]).edited(steps=())


def saved(tmp_path, text):
    (path := tmp_path / "gates.xml").write_text(text)
    return path


def check(gates, results, fcs, panel):
    for gate in gates:
        stored = panel.with_imported(gate).model_dump_json()
        assert "Smith" not in stored
        kept = prepare(read_events(fcs), Panel.model_validate_json(stored)).kept
        assert 50 < len(kept) < 4900
        assert np.array_equal(kept, np.flatnonzero(results.get_gate_membership(gate.path[-1])))


def test_gating_ml_selects_the_events_that_flowkit_does(tmp_path, fcs, panel):
    path = saved(tmp_path, GATING_ML)
    gates = list_gates(path)[""]
    names = {"Cells", "Bright", "Early", "Both", "Low", "High", "Small"}
    assert {gate.path[-1] for gate in gates} == names
    results = flowkit.parse_gating_xml(str(path)).gate_sample(flowkit.Sample(str(fcs)))
    check(gates, results, fcs, panel)


def test_a_workspace_selects_the_events_that_flowkit_does(tmp_path, fcs, panel):
    path = saved(tmp_path, WORKSPACE)
    gates = list_gates(path)["1. Smith.fcs"]
    assert [gate.path for gate in gates] == [("Cells",), ("Cells", "Blasts")]
    strategy = flowkit.parse_wsp(str(path))["samples"]["Smith.fcs"]["gating_strategy"]
    check(gates, strategy.gate_sample(flowkit.Sample(str(fcs))), fcs, panel)
    (plot,) = plot_steps(read_events(fcs), panel.with_imported(gates[1]))
    assert (plot.x.name, plot.y.name) == ("CD45", "SSC")


def test_only_the_chosen_gate_needs_its_channels(tmp_path, fcs, panel):
    path = saved(tmp_path, GATING_ML.replace("V500-A", "BV605-A"))
    gates = {gate.path[-1]: gate for gate in list_gates(path)[""]}
    assert len(prepare(read_events(fcs), panel.with_imported(gates["Cells"])).kept) > 1000
    with pytest.raises(InputError, match=r"a\.fcs: the imported gate does not fit.*BV605-A"):
        prepare(read_events(fcs), panel.with_imported(gates["Bright"]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not XML"),
        (GATING_ML[:500], "damaged"),
        ("<html/>", "cannot be read"),
        ('<Workspace flowJoVersion="10.8"/>', "no gates"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "beside.txt">]><a>&b;</a>', "document type"),
    ],
    ids=["empty", "truncated", "foreign", "bare", "entity"],
)
def test_other_files_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"gates.xml: .*{cause}"):
        list_gates(saved(tmp_path, text))
