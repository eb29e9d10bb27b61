import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from fitstudy.cli import main
from fitstudy.tables import download

TABLE = b"x,y\n" + b"1,2\n3,4\n" * 50_000
COMPRESSED_TABLE = gzip.compress(TABLE)
GZIP_HEADERS = {"Content-Encoding": "gzip"}
TABLE_RESPONSE = (200, {}, TABLE)


class RequestHandler(BaseHTTPRequestHandler):
    """Sends `server.responses` in order, and repeats the last one."""

    def do_GET(self):
        server = self.server
        status, headers, body = server.responses[
            min(server.request_count, len(server.responses) - 1)
        ]
        server.request_count += 1
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        server.request_count = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_fetch(server, tmp_path, monkeypatch):
    (tmp_path / "work/studies").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("FITSTUDY_DATA_DIR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_POLICY", download.RETRY_POLICY.new(backoff_factor=0))

    def run_command(*responses, path="data/t.csv", expected=TABLE):
        server.responses = responses or [TABLE_RESPONSE]
        Path("studies/s.yaml").write_text(
            f"data:\n  path: {path}\n  url: http://127.0.0.1:{server.server_port}/table\n"
            f"  sha256: {hashlib.sha256(expected).hexdigest()}\n"
            "target: y\nmodels: {m: {kind: linear}}\n"
        )
        return CliRunner().invoke(main, ["fetch"], catch_exceptions=False)

    return run_command


def test_fetch_downloads_table_once(run_fetch, server):
    assert [run_fetch().exit_code, run_fetch().exit_code] == [0, 0]
    assert Path("data/t.csv").read_bytes() == TABLE
    assert server.request_count == 1


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_fetch_retries_transient_errors(run_fetch, server, status):
    assert run_fetch((status, {}, b""), (status, {}, b""), TABLE_RESPONSE).exit_code == 0
    assert Path("data/t.csv").read_bytes() == TABLE
    assert server.request_count == 3


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        pytest.param("data/t.csv", COMPRESSED_TABLE, TABLE, id="plain file, compressed"),
        pytest.param("data/t.csv.gz", COMPRESSED_TABLE, COMPRESSED_TABLE, id="gz file, labeled"),
        pytest.param(
            "data/t.csv.gz", gzip.compress(COMPRESSED_TABLE), COMPRESSED_TABLE, id="gz, compressed"
        ),
    ],
)
def test_fetch_matches_checksum_with_content_encoding(run_fetch, path, body, expected):
    assert run_fetch((200, GZIP_HEADERS, body), path=path, expected=expected).exit_code == 0
    assert Path(path).read_bytes() == expected


@pytest.mark.parametrize(
    ("response", "message", "request_count"),
    [
        ((200, {}, b"other"), "but data.sha256 is", 1),
        ((200, {"Content-Length": "100"}, b"short"), "could not be fetched", 1),
        ((200, GZIP_HEADERS, b"not gzip"), "could not be fetched", 1),
        ((404, {}, b""), "HTTP 404", 1),
        ((503, {}, b""), "HTTP 503", 5),
    ],
)
def test_failed_download_writes_no_file(run_fetch, server, response, message, request_count):
    result = run_fetch(response)
    assert result.exit_code == 1
    assert message in result.stderr
    assert server.request_count == request_count
    assert list(Path().iterdir()) == [Path("studies")]


@pytest.mark.parametrize("is_valid", [True, False])
def test_data_directory_replaces_download_but_not_checksum(
    run_fetch, server, tmp_path, monkeypatch, is_valid
):
    (tmp_path / "t.csv").write_bytes(TABLE if is_valid else b"other")
    monkeypatch.setenv("FITSTUDY_DATA_DIR", str(tmp_path))
    assert (run_fetch().exit_code == 0) == Path("data/t.csv").exists() == is_valid
    assert server.request_count == 0


def test_fetch_keeps_edited_table(run_fetch):
    Path("t.csv").write_text("edited")
    assert "Move it away" in run_fetch(path="t.csv").stderr
    assert Path("t.csv").read_text() == "edited"


def test_fetch_keeps_dangling_symbolic_link(run_fetch):
    Path("t.csv").symlink_to("unmounted/t.csv")
    assert "Move it away" in run_fetch(path="t.csv").stderr
    assert Path("t.csv").is_symlink()


def test_fetch_refuses_path_outside_work_directory(run_fetch, tmp_path):
    for path in ("../t.csv", "data/../../t.csv", tmp_path / "t.csv"):
        assert "outside the work directory" in run_fetch(path=path).stderr
    assert not (tmp_path / "t.csv").exists()


def test_invalid_study_does_not_block_other_downloads(run_fetch):
    Path("studies/invalid.yaml").write_text("target: [")
    result = run_fetch()
    assert result.exit_code == 1
    assert "studies/invalid.yaml" in result.stderr
    assert Path("data/t.csv").read_bytes() == TABLE
