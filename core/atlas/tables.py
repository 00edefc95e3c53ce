"""An atlas's numbers as CSV files, the same from the page and from the command line."""

from collections.abc import Sequence

from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.atlas.quantization import Quantization
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.export import csv_bytes

_COMPONENTS = ("PC1", "PC2", "PC3")


def coordinates_csv(
    files: Sequence[str],
    coordinates: Floats,
    headers: Sequence[str],
    cells: Sequence[Sequence[str]],
) -> bytes:
    """``headers`` and ``cells`` are the sheet's other columns."""
    headers = [f"{header} (sheet)" if header in _COMPONENTS else header for header in headers]
    rows = zip(files, coordinates[:, :3].tolist(), cells, strict=True)
    return csv_bytes(["file", *_COMPONENTS, *headers], [[f, *xyz, *rest] for f, xyz, rest in rows])


def weights_csv(files: Sequence[str], counts: Integers) -> bytes:
    """Each sample's share of cells in each node. Column *n* is row *n* of the nodes."""
    weights = (counts / counts.sum(axis=1, keepdims=True)).tolist()
    header = ["file", *(f"node_{node + 1}" for node in range(counts.shape[1]))]
    return csv_bytes(header, [[file, *row] for file, row in zip(files, weights, strict=True)])


def nodes_csv(quantization: Quantization, panel: Panel) -> bytes:
    """The nodes in the scaled space, under the markers' names as the files spell them."""
    spellings = [marker.spelling for marker in panel.markers]
    return csv_bytes(spellings, quantization.quantizer.centres.tolist())
