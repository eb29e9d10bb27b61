import hashlib
import json
import os
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

from fitstudy.archive import staging
from fitstudy.archive.writer import write_archive
from fitstudy.errors import StudyError
from fitstudy.pipeline.hashing import format_checksums
from fitstudy_kernels.runtime.cache import get_cache_directory

pytestmark = pytest.mark.slow

# Two studies of one German file. Every value that must not reach the archive contains "secret".
PRIVATE_STUDIES = {
    "costs": """\
# secret remark
data:
  path: {directory}/t.csv
  header: 2
  exclude: {{site: [secret_site]}}
target: kosten
models:
  line: {{kind: linear, l2: [0, 1]}}
""",
    "shares": """\
data: {{path: {directory}/t.csv, header: 2, where: {{site: [Köln]}}}}
target: kosten
features: [anteil, tag]
split: {{test_path: {directory}/test.csv}}
models:
  line: {{kind: linear}}
""",
}
PRIVATE_HEADER = "secret title\nsecret_id;site;umsatz;anteil;tag;kosten\n"


def write_private_table(path, indices):
    rows = [
        f"secret{i};{['Köln', 'Bonn'][i % 3 == 0]};{i + 1}.{i * 37 % 1000:03},5;{i * 7 % 50}%;"
        f"2024-02-{i % 28 + 1:02};{i * 2 + i % 5},25\n"
        for i in indices
    ]
    rows[3:3] = ["secret;secret_site;1,5;3%;2024-01-01;7\n", "secret;Köln;1,5;3%;2024-01-01;\n"]
    path.write_text(PRIVATE_HEADER + "".join(rows), encoding="cp1252")


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def find_members_with_text(members, text):
    return [
        name
        for name, content in members.items()
        if text in name or (text.encode() in content and not name.startswith("code/"))
    ]


def unpack_archive(path, make_workspace):
    unpacked = make_workspace()
    with zipfile.ZipFile(path) as archive:
        archive.extractall(unpacked.path)
    return unpacked


@pytest.fixture(scope="module")
def private_workspace(make_workspace, tmp_path_factory):
    """A work directory with run.zip. `archive_output` is what `archive` printed."""
    directory = tmp_path_factory.mktemp("secret_directory")
    write_private_table(directory / "t.csv", range(60))
    write_private_table(directory / "test.csv", range(60, 80))
    workspace = make_workspace()
    for name, text in PRIVATE_STUDIES.items():
        workspace.write_file(f"studies/{name}.yaml", text.format(directory=directory))
    workspace.run_fitstudy("run")
    for name in (".env", "data/other.csv", "reports/costs/notes.txt", "results/costs/mine.txt"):
        workspace.write_file(name, "secret")
    workspace.table_directory = directory
    workspace.archive_output = workspace.run_fitstudy("archive", "run.zip")
    return workspace


def test_archive_holds_no_unused_value_or_path(private_workspace):
    members = read_members(private_workspace / "run.zip")
    assert find_members_with_text(members, "secret") == []
    assert find_members_with_text(members, private_workspace.path.name) == []
    assert b"Bonn" in members["data/costs/t.csv"]
    assert b"umsatz" not in members["data/shares/t.csv"]
    expected = {"code/fitstudy/cli.py", "code/fitstudy_kernels/__init__.py", "requirements.lock"}
    assert members.keys() >= expected | {"CITATION.cff", "reports/all", "results/costs/models.json"}


def test_archive_prints_kept_and_omitted_cells(private_workspace):
    assert (
        "t.csv -> data/shares/t.csv\n"
        "  kept: 40 rows, 3 columns (anteil, tag, kosten)\n"
        "  left out: 22 rows, 3 columns (secret_id, site, umsatz)\n"
    ) in private_workspace.archive_output


def test_unpacked_archive_is_up_to_date_and_predicts_alike(private_workspace, make_workspace):
    unpacked = unpack_archive(private_workspace / "run.zip", make_workspace)
    assert unpacked.list_pending_jobs() == set()
    original_reports, reports = (
        each.read_files("reports") for each in (private_workspace, unpacked)
    )
    for name in ("metrics", "coefficients", "predictions"):
        assert reports[f"reports/costs/{name}.csv"] == original_reports[f"reports/costs/{name}.csv"]
    # Only the format of the training file tells that 52.000 is not 52.
    new_rows = private_workspace.table_directory / "new.csv"
    new_rows.write_text(PRIVATE_HEADER + "a;Köln;52.000;12%;2024-02-03;\n", encoding="cp1252")
    for study in PRIVATE_STUDIES:
        command = ("predict", study, "line", new_rows)
        assert unpacked.run_fitstudy(*command) == private_workspace.run_fitstudy(*command)


def test_archive_is_reproducible_and_fits_no_model(private_workspace, monkeypatch):
    stages, run_workflow = set(), staging.run_workflow

    def record_stages(directory, *arguments):
        run_workflow(directory, *arguments)
        stages.update(log.stem for log in directory.glob("logs/costs/*.log"))

    monkeypatch.setattr(staging, "run_workflow", record_stages)
    monkeypatch.chdir(private_workspace.path)
    os.utime(private_workspace.table_directory / "t.csv", (1e9, 1e9))
    shutil.copyfile("run.zip", "again.zip")
    write_archive(Path("again.zip"))
    assert Path("again.zip").read_bytes() == Path("run.zip").read_bytes()
    assert stages == {"table", "report"}


def test_verify_reproduces_extracts_and_leaves_no_file(private_workspace, make_workspace, tmp_path):
    verifier = make_workspace()
    verifier.environment.pop("XDG_CACHE_HOME", None)
    verifier.environment |= {"HOME": tmp_path, "TMPDIR": tmp_path}
    verifier.environment["NUMBA_CACHE_DIR"] = get_cache_directory().parent
    files_before = verifier.read_files(".")
    output = verifier.run_fitstudy("verify", private_workspace / "run.zip")
    assert output.endswith("results were reproduced.\n")
    assert verifier.read_files(".") == files_before
    assert list(tmp_path.iterdir()) == []


def test_full_tables_keeps_files_but_not_their_directory(private_workspace, make_workspace):
    output = private_workspace.run_fitstudy("archive", "--full-tables", "full.zip")
    assert "the whole file" in output
    members = read_members(private_workspace / "full.zip")
    (table_name,) = (name for name in members if name.endswith("/t.csv"))
    assert members[table_name] == (private_workspace.table_directory / "t.csv").read_bytes()
    assert table_name.encode() in members["studies/costs.yaml"]
    assert find_members_with_text(members, "secret_directory") == []
    unpacked = unpack_archive(private_workspace / "full.zip", make_workspace)
    assert unpacked.list_pending_jobs() == set()


def test_full_tables_keeps_study_files_and_describes_run(workspace):
    workspace.run_fitstudy("archive", "--full-tables", "run.zip")
    members = read_members(workspace / "run.zip")
    assert members.items() >= workspace.read_files("studies", "data", "results", "reports").items()
    graph = json.loads(members["ro-crate-metadata.json"])["@graph"]
    entities = {entity["@id"]: entity for entity in graph}
    assert {"@id": "https://w3id.org/ro/wfrun/workflow/0.5"} in entities["./"]["conformsTo"]
    assert entities["#run"]["instrument"] == entities["./"]["mainEntity"] == {"@id": "Snakefile"}
    assert {"@id": "data/line.csv"} in entities["#run"]["object"]
    assert {"@id": "reports/all"} in entities["#run"]["result"]
    for part in entities["./"]["hasPart"]:
        assert entities[part["@id"]]["sha256"] == hashlib.sha256(members[part["@id"]]).hexdigest()


def test_archive_refuses_extract_that_changes_table(workspace, monkeypatch):
    reduce_study = staging.reduce_study

    def write_wrong_extract(study, directory):
        content, summaries = reduce_study(study, directory)
        path = directory / summaries[0].extract_path
        path.write_text(path.read_text().replace("\n2,0.", "\n2,0.5"))
        return content, summaries

    monkeypatch.setattr(staging, "reduce_study", write_wrong_extract)
    monkeypatch.chdir(workspace.path)
    with pytest.raises(StudyError, match=r"results/classes/table\.\w+ would differ"):
        write_archive(Path("run.zip"))
    assert not Path("run.zip").exists()


@pytest.mark.parametrize("name", ["data/line.csv", "reports/line/index.html"])
def test_archive_refuses_stale_results(workspace, name):
    workspace.write_file(name, "x,y\n")
    assert "stale" in workspace.run_fitstudy("archive", "run.zip", expect_failure=True)
    assert not (workspace / "run.zip").exists()


def test_archived_course_is_complete_and_up_to_date(make_workspace):
    workspace = make_workspace()
    workspace.run_fitstudy("init", ".")
    workspace.run_fitstudy("run")
    assert "2 columns (name, type2)" in workspace.run_fitstudy("archive", "run.zip")
    unpacked = unpack_archive(workspace / "run.zip", make_workspace)
    assert unpacked.list_pending_jobs() == set()
    assert unpacked.read_files("reports/course") == workspace.read_files("reports/course")
    assert "sha256: " in (unpacked / "studies/species.yaml").read_text()  # not fetched


def test_verify_names_forged_result_and_runs_no_archived_code(workspace):
    workspace.environment["NUMBA_CACHE_DIR"] = get_cache_directory().parent
    workspace.run_fitstudy("archive", "--full-tables", "run.zip")
    members = read_members(workspace / "run.zip")
    code = ["Snakefile", "fitstudy/__init__.py", "numpy.py", "profiles/default/config.yaml"]
    members |= dict.fromkeys([*code, "code/fitstudy/pipeline/jobs.py"], b"raise SystemExit(7)")
    members["reports/line/metrics.csv"] = members["reports/line/metrics.csv"].replace(b"0", b"1", 1)
    del members["SHA256SUMS"]
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    with zipfile.ZipFile(workspace / "run.zip", "w") as archive:
        for name, content in (members | {"SHA256SUMS": format_checksums(digests)}).items():
            archive.writestr(name, content)
    output = workspace.run_fitstudy("verify", "run.zip", expect_failure=True)
    named_files = [line for line in output.splitlines() if line.startswith("  ")]
    assert named_files == ["  reports/line/metrics.csv: differs"]


def test_archive_is_valid_workflow_run_crate(workspace, tmp_path):
    """The validator gets its own environment: only an older rocrate ships the 1.1 context."""
    workspace.edit_file(
        "studies/line.yaml", "data/line.csv", "data/ligne à 100%.csv, credit: Made up"
    )
    (workspace / "data/line.csv").rename(workspace / "data/ligne à 100%.csv")
    workspace.run_snakemake()
    workspace.run_fitstudy("archive", "run.zip")
    venv.create(tmp_path / "validator", with_pip=True)
    tools, cache, report_path = (
        tmp_path / "validator/bin",
        tmp_path / "cache",
        tmp_path / "report_path",
    )
    options = ["--offline", "--cache-path", cache, "-p", "workflow-run-crate", "-f", "json"]
    for command in (
        [tools / "pip", "install", "--quiet", "roc-validator==0.13.0"],
        [tools / "pip", "install", "--quiet", "--no-deps", "rocrate==0.13.0"],
        [tools / "python", Path(__file__).with_name("seed_validator_cache.py"), cache],
    ):
        subprocess.run(command, check=True)
    validate = [tools / "rocrate-validator", "-y", "validate", *options, "-o", report_path]
    zipfile.ZipFile(workspace / "run.zip").extractall(tmp_path / "crate")
    subprocess.run([*validate, tmp_path / "crate"])
    report = json.loads(report_path.read_text())
    assert (report["issues"], report["skipped_checks"], report["passed"]) == ([], 0, True)
