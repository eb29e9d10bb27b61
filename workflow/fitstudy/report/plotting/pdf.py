"""Serialize a figure as PDF with embedded fonts and the same bytes on every machine."""

import io
from typing import Any

import matplotlib
from matplotlib.backends.backend_pdf import PdfFile, RendererPdf
from matplotlib.figure import Figure

from fitstudy.report.plotting.figure import use_style

_EMPTY_METADATA = dict.fromkeys(["Creator", "CreationDate", "Producer"])
# Embedding TrueType instead of Type 3 glyphs more than doubles the time. Compressed bytes would
# depend on the build of zlib.
_PDF_SETTINGS: dict[Any, Any] = {"pdf.fonttype": 3, "pdf.compression": 0}


class _RoundingPdfFile(PdfFile):
    """Rounds operands, which matplotlib writes with enough digits to depend on the processor."""

    def output(self, *operands: Any) -> None:
        super().output(*map(_round_operand, operands))


@use_style()
def render_pdf(figure: Figure) -> bytes:
    """Return `figure`, which has 72 dots per inch, as a one-page PDF without metadata."""
    stream = io.BytesIO()
    width, height = figure.get_size_inches()
    with matplotlib.rc_context(_PDF_SETTINGS):
        document = _RoundingPdfFile(stream, metadata=_EMPTY_METADATA)
        document.newPage(width, height)
        figure.draw(RendererPdf(document, figure.dpi, height, width))
        document.finalize()
        document.close()
    return stream.getvalue()


def _round_operand(operand: Any) -> Any:
    if isinstance(operand, list):
        return list(map(_round_operand, operand))
    # Rounding to 8 decimals first keeps noise from deciding a tie. Adding 0.0 turns -0.0 into 0.0.
    return round(round(float(operand), 8), 4) + 0.0 if isinstance(operand, float) else operand
