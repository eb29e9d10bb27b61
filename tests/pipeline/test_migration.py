import json
import zipfile
from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.pipeline.migration import compute_legacy_fit_digest
from fitstudy.pipeline.provenance import require_fresh_models
from fitstudy.study.loader import load_study

# Study files, with the digest that release 0.1.0 computes for each.
REFERENCE_DIGESTS = json.loads(Path(__file__).with_name("fit_digests_0.1.0.json").read_text())
RELEASED_ARCHIVE = Path(__file__).parents[1] / "data/released/0.1.0/archive.zip"


@pytest.fixture
def released_directory(tmp_path, monkeypatch):
    with zipfile.ZipFile(RELEASED_ARCHIVE) as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if "code/" not in name])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("reference", REFERENCE_DIGESTS)
def test_legacy_digest_equals_that_of_the_release(tmp_path, reference):
    (tmp_path / "s.yaml").write_text(reference["study"])
    content = load_study(tmp_path / "s.yaml").content
    assert compute_legacy_fit_digest("s", content) == reference["digest"]


@pytest.mark.usefixtures("released_directory")
@pytest.mark.parametrize("name", ["labels", "numbers"])
def test_released_models_are_accepted(name):
    assert require_fresh_models(name) == Path("results", name, "models.json")


@pytest.mark.usefixtures("released_directory")
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("studies/numbers.yaml", "target:", "resamples: 3\ntarget:", "the study changed"),
        ("studies/numbers.yaml", "path:", "first_row: 3, path:", "the study changed"),
        ("data/t.csv", "1", "2", "data/t.csv changed"),
        ("results/numbers/models.json", "linear", "linear ", "the file changed"),
        ("results/numbers/receipts/table.json", "{", "{ ", "the table was read again"),
    ],
)
def test_released_models_are_refused_after_a_change(file, old, new, message):
    Path(file).write_text(Path(file).read_text().replace(old, new, 1))
    with pytest.raises(StudyError, match=message):
        require_fresh_models("numbers")
