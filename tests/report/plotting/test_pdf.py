import io

import matplotlib
from pypdf import PdfReader

from fitstudy.report.plotting.figure import add_line, create_axes, finalize_figure, use_style
from fitstudy.report.plotting.pdf import render_pdf


@use_style()
def draw_figure(noise=0.0):
    axes = create_axes("$a_b$ (cm)", "攻擊", y_scale="log")
    y = [(1 + index / 7) * (1 + noise * (index % 3)) for index in range(200)]
    add_line(axes, range(200), y, has_markers=True)
    return finalize_figure(axes)


def test_pdf_has_text_embedded_glyphs_and_no_date():
    figure = draw_figure()
    reader = PdfReader(io.BytesIO(render_pdf(figure)), strict=True)
    [page] = reader.pages
    assert "$a_b$ (cm)" in page.extract_text()
    assert (page.mediabox.width, page.mediabox.height) == tuple(figure.bbox.size.round())
    fonts = page["/Resources"]["/Font"].values()
    assert fonts
    assert all(font.get_object()["/CharProcs"] for font in fonts)
    assert not reader.metadata


def test_pdf_bytes_ignore_rounding_noise_and_rc_params():
    expected = render_pdf(draw_figure())
    with matplotlib.rc_context({"pdf.use14corefonts": True, "pdf.compression": 9}):
        assert render_pdf(draw_figure(noise=1e-13)) == expected
