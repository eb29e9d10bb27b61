"""The sources of results: a work directory, an archive, or copies in memory."""

import hashlib
import io
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fitstudy.archive import reader
from fitstudy.archive.constants import CHECKSUMS_NAME
from fitstudy.errors import StudyError
from fitstudy.paths import RESULTS, STUDIES


class ResultSource(ABC):
    """Files by their path relative to the work directory. `location` names the source."""

    def __init__(self, location: Path) -> None:
        self.location = location

    @abstractmethod
    def list_study_names(self) -> list[str]:
        """Return the sorted names of the study files."""

    @abstractmethod
    def has_file(self, path: Path) -> bool: ...

    @abstractmethod
    def open_file(self, path: Path) -> AbstractContextManager[IO[bytes]]: ...

    def read_file(self, path: Path) -> bytes:
        """Return the content of `path`. Raises StudyError if it is missing or too large."""
        if not self.has_file(path):
            raise StudyError(f"{self.location} has no {path}, so its results are incomplete.")
        with self.open_file(path) as stream:
            return stream.read()

    def create_error(self, path: Path) -> StudyError:
        return StudyError(f"{self.location}: {path} is damaged, or is from a newer fitstudy.")


class DirectorySource(ResultSource):
    def list_study_names(self) -> list[str]:
        return sorted(path.stem for path in (self.location / STUDIES).glob("[!.]*.yaml"))

    def has_file(self, path: Path) -> bool:
        return (self.location / path).is_file()

    def open_file(self, path: Path) -> IO[bytes]:
        return (self.location / path).open("rb")


class MemorySource(ResultSource):
    def __init__(self, files: dict[Path, bytes]) -> None:
        super().__init__(Path())
        self._files = files

    def has_file(self, path: Path) -> bool:
        return path in self._files

    def open_file(self, path: Path) -> IO[bytes]:
        return io.BytesIO(self._files[path])

    def list_study_names(self) -> list[str]:
        return sorted({path.parent.name for path in self._files})


class ArchiveSource(ResultSource):
    """Reads the members of `archive` in place. Those read whole must match their checksums."""

    def __init__(self, location: Path, archive: zipfile.ZipFile) -> None:
        super().__init__(location)
        self._archive, self._names = archive, set(archive.namelist())
        self._digests = reader.read_listed_digests(archive)

    def list_study_names(self) -> list[str]:
        paths = map(PurePosixPath, self._names)
        return sorted(path.stem for path in paths if path.full_match(f"{STUDIES}/*.yaml"))

    def has_file(self, path: Path) -> bool:
        return path.as_posix() in self._names

    @contextmanager
    def open_file(self, path: Path) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(path.as_posix()) as stream:
                yield stream
        except reader.READ_ERRORS:
            raise self.create_error(path) from None

    def read_file(self, path: Path) -> bytes:
        name = path.as_posix()
        size = self._archive.getinfo(name).file_size if name in self._names else 0
        if size > reader.MAX_METADATA_BYTES:
            raise StudyError(
                f"{self.location}: {name} is larger than the limit of "
                f"{reader.MAX_METADATA_BYTES >> 20} MiB. If that size is expected, unpack the "
                "archive and give its directory."
            )
        content = super().read_file(path)
        if hashlib.sha256(content).hexdigest() != self._digests.get(name):
            raise StudyError(f"{self.location} is damaged: {name} does not match {CHECKSUMS_NAME}.")
        return content


@contextmanager
def open_source(path: Path, max_gigabytes: float) -> Iterator[ResultSource]:
    """Open the work directory or archive `path`. An archive may expand to `max_gigabytes`."""
    if path.is_dir():
        if not ((path / STUDIES).is_dir() and (path / RESULTS).is_dir()):
            raise StudyError(
                f"{path} has no {STUDIES}/ and {RESULTS}/. Give an archive, or a work directory "
                "in which `fitstudy run` has finished."
            )
        yield DirectorySource(path)
        return
    with reader.open_archive(path) as archive:
        reader.check_archive_size(archive, max_gigabytes)
        reader.read_creator_version(archive)  # raises for an unsupported format
        yield ArchiveSource(path, archive)
