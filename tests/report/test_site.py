import pytest

from fitstudy.report.site import build_study_cards, write_index_page
from fitstudy.report.study.summary import build_summary


@pytest.fixture
def render_index(build_view_model, tmp_path):
    """Render the index of the evaluated study `odd` and the unevaluated study `later`."""

    def render_html(errors=None):
        view_model = build_view_model()
        studies = [view_model.study, view_model.study.model_copy(update={"name": "later"})]
        cards = build_study_cards(studies, {"odd": build_summary(view_model)}, errors)
        write_index_page(tmp_path / "index.html", cards)
        return (tmp_path / "index.html").read_text()

    return render_html


def test_index_shows_selected_model_or_fetch_command(render_index):
    html = render_index()
    assert 'href="odd/index.html"' in html
    assert "was selected from 4 models" in html
    assert "4 warnings" in html
    assert "some fits failed" in html
    assert "fitstudy fetch" in html
    assert "later/" not in html


def test_index_shows_error_instead_of_earlier_result(render_index):
    html = render_index({"odd": "No column <y>.", "invalid": "Line 3 is not YAML."})
    assert "No column &lt;y&gt;." in html
    assert "Line 3 is not YAML." in html
    assert "was selected" not in html
