"""Mapping a cohort from its sheet, and placing new files on the saved atlas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import plotly.io

from marrowmap.api.cohort import open_cohort
from marrowmap.app.figures.map import MapView, map_figure
from marrowmap.app.figures.style import PLOTLY_CONFIG
from marrowmap.core.arrays import Floats
from marrowmap.core.atlas import tables
from marrowmap.core.atlas.atlas import build_atlas
from marrowmap.core.atlas.points import MEASURES, attribute_titles, describe
from marrowmap.core.atlas.saved import SavedAtlas, Source, load_atlas, save_atlas
from marrowmap.core.atlas.scaling import ScalingMode
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.cytometry.sheets import Sheet
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent
from marrowmap.core.provenance import RESEARCH_USE

_NEAREST = 3


@dataclass(frozen=True)
class CohortMap:
    """A cohort's atlas, with the sheet that it was built from."""

    saved: SavedAtlas
    sheet: Sheet
    warnings: Sequence[str]
    simulated: bool

    @property
    def coordinates(self) -> Floats:
        """Shape (samples, components), in the sheet's order."""
        return self.saved.atlas.coordinates

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the atlas, its three tables and ``map.html``, replacing any that are there."""
        out, atlas, sheet = Path(folder), self.saved.atlas, self.sheet
        save_atlas(self.saved, out)
        files = [info.file for info in sheet.samples]
        others = [i for i, column in enumerate(sheet.columns) if column.meaning is not Meaning.FILE]
        headers = [sheet.columns[i].header for i in others]
        cells = [[row[i] for i in others] for row in sheet.cells]
        (out / "coordinates.csv").write_bytes(
            tables.coordinates_csv(files, self.coordinates, headers, cells)
        )
        (out / "weights.csv").write_bytes(tables.weights_csv(files, atlas.quantization.counts))
        (out / "nodes.csv").write_bytes(tables.nodes_csv(atlas.quantization, self.saved.panel))
        (out / "map.html").write_text(self._page(), "utf-8")

    def _page(self) -> str:
        points = [
            describe(info.file, info.file, info, place, Cutoffs())
            for info, place in zip(self.sheet.samples, self.coordinates.tolist(), strict=True)
        ]
        sizes = (name for name in MEASURES if any(point.measures[name] for point in points))
        view = MapView(colour=next(iter(attribute_titles(points)), None), size=next(sizes, None))
        caption = "Simulated data. " * self.simulated + RESEARCH_USE
        figure = map_figure(
            points, self.saved.atlas.projection.explained.tolist(), view, caption=caption
        )
        return plotly.io.to_html(figure, PLOTLY_CONFIG, include_plotlyjs=True, validate=False)


def map_cohort(
    sheet: str | PathLike[str],
    *,
    k: int = 64,
    scaling: ScalingMode = "cohort",
    seed: int = 0,
    transform: str = "auto",
    day_first: bool | None = None,
    progress: Progress = silent,
) -> CohortMap:
    """Build the atlas of the files that ``sheet`` lists."""
    settings = AtlasSettings(k=k, scaling=scaling, seed=seed)
    with open_cohort(
        Path(sheet), transform=transform, day_first=day_first, progress=progress
    ) as cohort:
        atlas = build_atlas(
            [sample.events for sample in cohort.samples], settings, progress=progress
        )
    sources = [Source(sample.info.file, sample.sha256) for sample in cohort.samples]
    simulated = any(sample.report.simulated for sample in cohort.samples)
    return CohortMap(
        SavedAtlas(atlas, cohort.panel, sources), cohort.sheet, cohort.warnings, simulated
    )


@dataclass(frozen=True)
class PlacedFile:
    file: str
    coordinates: Sequence[float]
    cells: int
    nearest: Sequence[str]
    """The atlas's own files that are nearest to it, the nearest first."""
    unlike: bool
    """It is unlike anything in the atlas, so its place means little."""
    warnings: Sequence[str]


def place(atlas: str | PathLike[str], files: Iterable[str | PathLike[str]]) -> list[PlacedFile]:
    """Place ``files`` on the atlas that is saved in the folder ``atlas``. Nothing is refitted."""
    saved = load_atlas(Path(atlas))

    def place_one(path: Path) -> PlacedFile:
        prepared = prepare(read_events(path), saved.panel)
        placement = saved.atlas.place(prepared.events)
        return PlacedFile(
            str(path),
            placement.coordinates.tolist(),
            len(prepared.events),
            [saved.sources[row].name for row in placement.distances.argsort()[:_NEAREST]],
            placement.unlike,
            [flag.text for flag in prepared.report.warnings],
        )

    return list(map_threads(place_one, map(Path, files)))
