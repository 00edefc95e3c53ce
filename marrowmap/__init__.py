"""Maps and residual disease counts for AML flow cytometry. For research use only.

The names below are the public API (see docs/reference.md). Each is imported on first use, so that
the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from marrowmap.api.atlas import map_cohort as map_cohort
    from marrowmap.api.atlas import place as place
    from marrowmap.api.compare import compare as compare
    from marrowmap.api.mrd import count_mrd as count_mrd
    from marrowmap.api.mrd import fit_assay as fit_assay
    from marrowmap.api.rules import apply_rules as apply_rules
    from marrowmap.api.rules import export_gates as export_gates
    from marrowmap.api.rules import learn_rules as learn_rules
    from marrowmap.core.cytometry.files import read_events as read_events
    from marrowmap.core.errors import InputError as InputError

_HOMES = {
    "InputError": "core.errors",
    "apply_rules": "api.rules",
    "compare": "api.compare",
    "count_mrd": "api.mrd",
    "export_gates": "api.rules",
    "fit_assay": "api.mrd",
    "learn_rules": "api.rules",
    "map_cohort": "api.atlas",
    "place": "api.atlas",
    "read_events": "core.cytometry.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
