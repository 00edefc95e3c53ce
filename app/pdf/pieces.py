"""What every PDF is made of. All text is plain: markup in it is shown, never obeyed."""

import io
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from xml.sax.saxutils import escape

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells
from marrowmap.core import wording
from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.density import density, frame, pile
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.provenance import RESEARCH_USE, VERSION
from marrowmap.core.section import Section

Piece: TypeAlias = Any
"""A ReportLab flowable."""

_MARGIN = 46
WIDTH = A4[0] - 2 * _MARGIN - 12
"""In points, within the page's margins and its frame's padding."""
_MOST_DOTS = 4000

# DejaVu has κ, λ and ≥, and comes with matplotlib, which draws the figures in it too.
_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_REGULAR = TTFont("DejaVu", _FONTS / "DejaVuSans.ttf")
_BOLD = TTFont("DejaVu-Bold", _FONTS / "DejaVuSans-Bold.ttf")
pdfmetrics.registerFont(_REGULAR)
pdfmetrics.registerFont(_BOLD)
_fonts_in_use = threading.Lock()  # ReportLab's fonts keep a read position while they are embedded.


def text(
    words: object, *, size: float = 8.5, bold: bool = False, colour: str = style.INK, **more: Any
) -> Piece:
    """A paragraph. ``more`` are settings of ReportLab's ``ParagraphStyle``."""
    font = (_BOLD if bold else _REGULAR).fontName
    look = {"fontName": font, "fontSize": size, "leading": 1.35 * size, "textColor": colour}
    markup = escape(_printable(words)).replace("\n", "<br/>")
    return platypus.Paragraph(markup, ParagraphStyle("", **{**look, "spaceAfter": 3, **more}))


def title(words: str) -> Piece:
    return text(words, size=15, bold=True, spaceAfter=6)


def heading(words: str) -> Piece:
    return text(words, size=10.5, bold=True, spaceBefore=10, spaceAfter=4, keepWithNext=True)


def hint(words: str) -> Piece:
    return text(words, size=7.5, colour=style.MUTED)


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], widths: Sequence[float] = ()
) -> Piece:
    """``widths`` are the columns' relative widths."""
    cells = [[hint(str(name)) for name in header], *([text(c, size=8) for c in r] for r in rows)]
    shares = np.array(widths or [1] * len(header), float)
    lines = ("LINEBELOW", (0, 0), (-1, -2), 0.4, style.LINE)
    return _grid(cells, shares, lines, repeatRows=1)


def facts(pairs: Sequence[tuple[str, object]], columns: int = 4) -> Piece:
    """Names over their values."""
    cells: list[Any] = [[hint(name), text(value, spaceBefore=0)] for name, value in pairs]
    cells += [""] * (-len(cells) % columns)
    return _grid([cells[i : i + columns] for i in range(0, len(cells), columns)], np.ones(columns))


def section(part: Section) -> list[Piece]:
    rows = [table(part.table[0], part.table[1:])] if part.table else []
    return [heading(part.title), *map(text, part.lines), *rows]


def new_figure(height: float) -> Figure:
    """A figure as wide as the page and ``height`` points tall, for ``picture``."""
    return Figure((WIDTH / 72, height / 72), layout="constrained")


def picture(figure: Figure) -> Piece:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=200, pil_kwargs={"compress_level": 1})
    return platypus.Image(image, *figure.get_size_inches() * 72, mask=None)


def label(axes: Axes, *, x: str = "", y: str = "", title: str = "") -> None:
    """Name the axes, and give them the reports' look."""
    look: dict[str, Any] = {"fontsize": 7, "parse_math": False, "color": style.INK}
    axes.set_xlabel(_printable(x), labelpad=1, **look)
    axes.set_ylabel(_printable(y), labelpad=1, **look)
    axes.set_title(_printable(title), loc="left", pad=3, fontweight="bold", **look)
    axes.tick_params(labelsize=6, length=2, pad=1, width=0.5, color=style.MUTED)
    axes.spines[:].set(color=style.LINE, linewidth=0.6)


def dot_plot(
    axes: Axes,
    x_axis: Axis,
    y_axis: Axis,
    x: Floats,
    y: Floats,
    *,
    cells: Sequence[Cells] = (),
    gates: Sequence[Sequence[Sequence[float]]] = (),
    title: str = "",
) -> None:
    """Draw on ``axes`` what the page's ``dot_plot`` shows."""
    counts = density(x_axis, y_axis, x, y)
    axes.imshow(
        np.ma.masked_equal(counts, 0),
        LinearSegmentedColormap.from_list("", [style.LINE, style.GREY, style.MUTED, style.INK]),
        LogNorm(1, max(counts.max(), 8)),
        aspect="auto",
        interpolation="nearest",
        origin="lower",
        extent=(*frame(x_axis), *frame(y_axis)),
    )
    for group in cells:
        step = -(-len(group.x) // _MOST_DOTS) or 1
        dots = pile(x_axis, group.x[::step]), pile(y_axis, group.y[::step])
        axes.plot(*dots, ".", color=group.colour, ms=2.4 if len(group.x) < 600 else 1.2, mew=0)
    for polygon in gates:
        axes.fill(*np.transpose(polygon), fill=False, color=style.INK, linewidth=0.7)
    axes.set_xticks(*_spaced_ticks(x_axis))
    axes.set_yticks(*y_axis.transform.ticks(*y_axis.transform.limits))
    axes.set(xlim=frame(x_axis), ylim=frame(y_axis))
    label(axes, x=x_axis.name, y=y_axis.name, title=title)


def document(pieces: Iterable[Piece | None], *, name: str, top: str, warning: str = "") -> bytes:
    """An A4 PDF. Each page has ``top`` and ``warning`` above it, and the research-use notice below.

    ``name`` goes in the file's properties, so it must identify no patient.
    """

    def frame_page(canvas: Any, _document: Any) -> None:
        left, right, above = _MARGIN + 6, A4[0] - _MARGIN - 6, A4[1] - 32
        canvas.setFont(_REGULAR.fontName, 7)
        canvas.setFillColor(style.MUTED)
        canvas.drawString(left, above, wording.shorten(_printable(top), 70))
        canvas.drawString(left, 28, f"MarrowMap {VERSION}. {RESEARCH_USE}")
        canvas.drawRightString(right, 28, f"Page {canvas.getPageNumber()}")
        canvas.setFont(_BOLD.fontName, 8)
        canvas.setFillColor(style.VERMILION)
        canvas.drawRightString(right, above, warning)

    file = io.BytesIO()
    margins = {f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")}
    template = platypus.SimpleDocTemplate(
        file, pagesize=A4, title=name, author="MarrowMap", lang="en-GB", **margins
    )
    with _fonts_in_use:
        template.build([piece for piece in pieces if piece], frame_page, frame_page)
    return file.getvalue()


def _spaced_ticks(axis: Axis) -> tuple[list[float], list[str]]:
    """Without the labels that would run into zero's on a small plot."""
    (low, high), (positions, labels) = frame(axis), axis.transform.ticks(*axis.transform.limits)
    zero = positions[labels.index("0")] if "0" in labels else np.inf
    crowded = [0 < abs(position - zero) < 0.12 * (high - low) for position in positions]
    return positions, ["" if near else name for name, near in zip(labels, crowded, strict=True)]


def _grid(cells: list[list[Any]], shares: Floats, *looks: Any, **options: Any) -> Piece:
    everywhere = (0, 0), (-1, -1)
    plain = [("VALIGN", *everywhere, "TOP"), ("LEFTPADDING", *everywhere, 0)]
    widths = (WIDTH * shares / shares.sum()).tolist()
    return platypus.Table(
        cells, widths, style=[*plain, *looks], spaceAfter=4, splitInRow=1, **options
    )


def _printable(words: object) -> str:
    """Spell out what the font lacks, or two patients' identifiers could print as the same boxes."""
    known = _REGULAR.face.charToGlyph
    return "".join(c if ord(c) in known or c.isspace() else f"[U+{ord(c):04X}]" for c in str(words))
