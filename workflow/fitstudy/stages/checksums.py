"""Write reports/all, the checksums of the other report files, and delete obsolete ones."""

from pathlib import Path
from types import SimpleNamespace

from fitstudy.atomic_io import write_text
from fitstudy.pipeline.hashing import format_checksums
from fitstudy.pipeline.manifests import read_output_digests
from fitstudy.pipeline.ownership import remove_obsolete_reports, remove_partial_files


def run_stage(inputs: SimpleNamespace, outputs: SimpleNamespace) -> None:
    digests: dict[Path, str] = {}
    for path in (*inputs.study_manifests, *inputs.chapter_manifests, inputs.index_manifest):
        digests |= read_output_digests(path)
    remove_partial_files()
    remove_obsolete_reports(current_paths=digests)
    directory = outputs.checksums.parent
    by_name = {path.relative_to(directory).as_posix(): digest for path, digest in digests.items()}
    write_text(outputs.checksums, format_checksums(by_name))
