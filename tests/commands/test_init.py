from pathlib import Path

from click.testing import CliRunner

from fitstudy.cli import main
from fitstudy.lessons.syllabus import CHAPTERS, select_chapters
from fitstudy.study.loader import load_study


def test_init_writes_course_inputs_except_downloaded_table(tmp_path, monkeypatch):
    assert CliRunner().invoke(main, ["init", str(tmp_path)]).exit_code == 0
    monkeypatch.chdir(tmp_path)
    studies = [load_study(path) for path in Path("studies").iterdir()]
    assert {study.name for study in studies if not Path(study.data.path).exists()} == {"species"}
    assert select_chapters(studies) == CHAPTERS
    assert all(Path(name).is_file() for name in ("Snakefile", "profiles/slurm/config.yaml"))
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


def test_init_keeps_existing_files_and_links(tmp_path):
    (tmp_path / "Snakefile").write_text("edited")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/cp.csv").symlink_to("unmounted/cp.csv")
    result = CliRunner().invoke(main, ["init", str(tmp_path)])
    assert (tmp_path / "Snakefile").read_text() == "edited"
    assert (tmp_path / "data/cp.csv").is_symlink()
    assert f"Kept {tmp_path / 'Snakefile'}" in result.output
    assert (tmp_path / "studies/water.yaml").exists()
