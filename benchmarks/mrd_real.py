"""Blanks and dilutions of real cells: FlowCAP-II's two AML and eight healthy subjects.

Each healthy subject in turn is the host, with the other seven as normals. Half of a patient's
events are the diagnosis file, and the cells added come from the other half.
"""

from collections import Counter, defaultdict

import numpy as np

from marrowmap.core import mrd
from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.mrd.trees import three_trees
from support import ROOT

FOLDER = ROOT.parent / "shared" / "data" / "flowcap-aml"
LEUKAEMIC = {"subject05": 0.79, "subject07": 0.54}
"""Shares of each file's events. They are an earlier model's estimates: the files have no labels."""
LEVELS = (0.3, 1, 2, 5)
LOW, HIGH = 0.67, 1.5


def count(events: Events, pool: mrd.Pool, patient: mrd.PatientModel | None) -> mrd.Result:
    return mrd.conclude(mrd.examine(events, pool, patient), events)


def main() -> None:
    rng = np.random.default_rng(0)
    recordings = {path.stem: read_events(path) for path in sorted(FOLDER.glob("*.lmd"))}
    hosts = [name for name in recordings if name not in LEUKAEMIC]
    ratios, shares, statuses = defaultdict(list), defaultdict(list), defaultdict(Counter)
    blanks, trees = [], []
    for host in hosts:
        panel = propose_panel(r for name, r in recordings.items() if name != host)
        prepared = {name: prepare(recording, panel) for name, recording in recordings.items()}
        pool = mrd.fit_pool((prepared[n].events for n in hosts if n != host), panel.names)
        blank = prepared[host].events
        statuses["blanks, no diagnosis"][count(blank, pool, None).status] += 1
        for name, share in LEUKAEMIC.items():
            cells, kept = prepared[name].events, prepared[name].kept
            teaching, spare = np.array_split(rng.permutation(len(recordings[name].values)), 2)
            diagnosis = cells[np.isin(kept, teaching)]
            patient = mrd.fit_patient(diagnosis, pool)
            shares[name].append(patient.percent)
            result = count(blank, pool, patient)
            statuses["blanks"][result.status] += 1
            blanks.append(result.percent)
            trees.append(three_trees(pool.normals.draw(30_000), diagnosis, blank).percent)
            for level in LEVELS:
                added = rng.choice(spare, round(len(blank) * level / (100 * share - level)), False)
                events = np.concatenate([blank, cells[np.isin(kept, added)]])
                result = count(events, pool, patient)
                ratios[name, level].append(
                    result.percent * len(events) / (100 * share * len(added))
                )
                statuses["dilutions"][result.status] += 1
            statuses[f"{LEVELS[-1]}%, no diagnosis"][count(events, pool, None).status] += 1

    for name, own in shares.items():
        print(f"{name}: {np.median(own):.0f}% found abnormal, taken to be {LEUKAEMIC[name]:.0%}")
    print(f"Found/true: median (range), and the hosts in which it lies within {LOW} to {HIGH}")
    for (name, level), own in sorted(ratios.items()):
        within = sum(LOW <= ratio <= HIGH for ratio in own)
        print(
            f"  {name} {level:4}%  {np.median(own):.2f} ({min(own):.2f} to {max(own):.2f})  "
            f"{within}/{len(own)}"
        )
    for name, own in (("Our blanks", blanks), ("Three-tree blanks", trees)):
        print(
            f"{name}: median {np.median(own):.4f}%, mean {np.mean(own):.4f}%, worst {max(own):.4f}%"
        )
    for name, counts in statuses.items():
        print(f"Statuses of {name}:", ", ".join(f"{n} {s}" for s, n in counts.most_common()))


if __name__ == "__main__":
    main()
