"""Finding the leukaemic cells among a diagnosis' normal ones."""

import numpy as np

from marrowmap.core.arrays import Events, Mask
from marrowmap.core.mrd.mixture import refine, seed_mixture
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.populations import ABOVE_NORMAL, APART, distances, enrichment
from marrowmap.core.mrd.sample import Sample

_FITTED = 20_000
_COMPONENTS = 18
_ENRICHED = 5.0  # with many normals; it rises as they get fewer
_FLANK = 2.0  # the same, for a component that adjoins a leukaemic one
_ABERRANT, _KIN = 4, 2  # gaps from normal, in spreads, of an aberrancy and of a cell that has it
_LEAST_SHARE = 0.02


def leukaemic_cells(diagnosis: Events, normals: Normals, rng: np.random.Generator) -> Mask:
    """The events of the populations that no normal marrow has, wherever its own might lie.

    Maturing cells that carry the same aberrancy, such as CD56 on the granulocytes beside CD56+
    blasts, belong to the leukaemia too. Any other oddity is taken for the patient's own, and is not
    followed: it would be there in remission.
    """
    events = diagnosis[rng.permutation(len(diagnosis))[:_FITTED]]
    k = int(np.clip(len(events) // 300, 6, _COMPONENTS))
    mixture = seed_mixture(events, k, normals.spread, rng)
    mixture = refine(mixture, events, np.ones(len(events)), normals.spread, rounds=20)
    sample = Sample.whole(diagnosis, normals.mixture)
    loose = enrichment(mixture, sample, normals)[1]
    sure = loose >= _ENRICHED * (1 + 4 / len(normals.donors))
    if mixture.weights[sure].sum() < _LEAST_SHARE:
        return np.zeros(len(diagnosis), bool)

    # A clone that overlaps normal precursors is less enriched on the side that faces them.
    flanks = (distances(mixture[sure], mixture) < APART).any(axis=0) & (loose >= _FLANK)
    members, excess = mixture.component(diagnosis), mixture.log_density(diagnosis) - sample.density
    leukaemic = sure[members] & (excess > 0) | flanks[members] & (excess > ABOVE_NORMAL)
    gaps = normals.gaps(diagnosis) / normals.spread
    typical = np.median(gaps[leukaemic], axis=0)
    marker = np.abs(typical).argmax()
    if abs(typical[marker]) < _ABERRANT:
        return leukaemic
    return leukaemic | (excess > 0) & (gaps[:, marker] * np.sign(typical[marker]) > _KIN)
