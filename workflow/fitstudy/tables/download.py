"""Downloading a table that a study declares by URL and checksum."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from fitstudy.atomic_io import open_atomic
from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions

TIMEOUT_SECONDS = 30  # to connect, and between two reads
RETRY_POLICY = urllib3.Retry(
    total=4,
    connect=1,
    read=1,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    retry_after_max=TIMEOUT_SECONDS,
    raise_on_status=False,
)

type StreamOpener = Callable[[], Any]  # returns a new binary stream on each call


def fetch_table(options: DataOptions) -> str:
    """Write the file with the checksum `options.sha256` to `options.path`.

    The file is copied from the directory `FITSTUDY_DATA_DIR` if it is there, and otherwise
    downloaded from `options.url`. An existing file is never replaced.

    Returns
    -------
    str
        A status message for the user.
    """
    path = Path(options.path)
    if path.exists(follow_symlinks=False):
        if not path.is_file() or _compute_digest(partial(path.open, "rb")) != options.sha256:
            raise StudyError(f"{path} does not match data.sha256. Move it away and fetch again.")
        return f"{path} is already there."
    # A study file is untrusted input, and must not write outside the work directory.
    parts = Path(os.path.normpath(path)).parts
    if path.is_absolute() or any(part.startswith(".") for part in parts):
        raise StudyError(
            f"{path} is hidden or outside the work directory. Set data.path to a path under data/."
        )
    data_directory = os.environ.get("FITSTUDY_DATA_DIR")
    if data_directory and (local_path := Path(data_directory, path.name)).is_file():
        return _install_table([partial(local_path.open, "rb")], options, str(local_path))
    url = str(options.url)
    with tempfile.TemporaryDirectory() as directory:
        try:
            return _install_table(_download_body(url, Path(directory, "body")), options, url)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            response = getattr(error, "response", None)
            reason = "no valid response" if response is None else f"HTTP {response.status_code}"
            raise StudyError(
                f"{url} could not be fetched ({reason}). "
                f"Check data.url and the network, or copy the file to {path} yourself."
            ) from None


def _download_body(url: str, body_path: Path) -> list[StreamOpener]:
    """Save the response body, and return openers for it as sent and with its encoding removed.

    Servers send `Content-Encoding: gzip` both for a plain file that they compressed and for a
    .gz file that they send unchanged. Only the checksum tells the two cases apart.
    """
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY_POLICY))
        with session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            with body_path.open("wb") as stream:
                shutil.copyfileobj(response.raw, stream)
    headers = {"Content-Encoding": response.headers.get("Content-Encoding", "identity")}
    return [
        partial(body_path.open, "rb"),
        lambda: urllib3.HTTPResponse(body_path.open("rb"), headers, preload_content=False),
    ]


def _install_table(candidates: list[StreamOpener], options: DataOptions, source: str) -> str:
    """Copy the first of `candidates` that matches `options.sha256` to `options.path`."""
    for open_stream in candidates:
        if (digest := _compute_digest(open_stream)) == options.sha256:
            with open_stream() as stream, open_atomic(Path(options.path)) as output:
                shutil.copyfileobj(stream, output)
            return f"Fetched {options.path} from {source}."
    raise StudyError(
        f"{source} has the SHA-256 {digest}, but data.sha256 is {options.sha256}. "
        "Nothing was saved. Check that it is the right file."
    )


def _compute_digest(open_stream: StreamOpener) -> str:
    with open_stream() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
