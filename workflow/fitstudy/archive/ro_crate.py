"""The RO-Crate metadata of an archive, in the Workflow Run Crate profile."""

import json
from typing import Any

import yaml
from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from fitstudy import __version__
from fitstudy.archive.constants import DATA_DIRECTORY
from fitstudy.paths import REPORTS, RESOURCES, RESULTS, STUDIES
from fitstudy.study.schema import Study

PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": "Process Run Crate",
    "https://w3id.org/ro/wfrun/workflow/0.5": "Workflow Run Crate",
    "https://w3id.org/workflowhub/workflow-ro-crate/1.0": "Workflow RO-Crate",
}
EXTRA_TERMS = {
    "sha256": "https://w3id.org/ro/terms/workflow-run#sha256",
    "creditText": "http://schema.org/creditText",
}


def build_ro_crate(studies: list[Study], digests: dict[str, str]) -> bytes:
    """Return ro-crate-metadata.json for `studies` and the members' `digests` by name."""
    crate = ROCrate(version="1.1")
    crate.metadata.extra_terms.update(EXTRA_TERMS)
    _describe_root_dataset(crate, studies)
    workflow = crate.add_workflow(
        dest_path="Snakefile",
        main=True,
        lang="snakemake",
        properties={"name": "fitstudy", "version": __version__, "sha256": digests["Snakefile"]},
    )
    files = {
        name: crate.add_file(dest_path=name, properties={"sha256": digest})
        for name, digest in sorted(digests.items())
        if name != "Snakefile"
    }

    def select_files(*directories: object) -> list[Any]:
        return [file for name, file in files.items() if name.split("/")[0] in map(str, directories)]

    crate.add_action(
        workflow,
        "#run",
        object=select_files(STUDIES, DATA_DIRECTORY),
        result=select_files(RESULTS, REPORTS),
        properties={"name": "fitstudy run"},
    )
    return json.dumps(crate.metadata.generate(), indent=1, sort_keys=True).encode()


def _describe_root_dataset(crate: ROCrate, studies: list[Study]) -> None:
    root = crate.root_dataset
    root["name"] = "; ".join(study.title for study in studies)
    root["description"] = "Studies of classical models, with their data, code, results and report."
    root["license"] = "fitstudy's code is under the MIT license. The data keeps its own terms."
    # The profile requires a date. The current date would make archives of the same results differ.
    citation = yaml.safe_load((RESOURCES / "CITATION.cff").read_bytes())
    root["datePublished"] = citation["date-released"]
    if credits := [study.data.credit for study in studies if study.data.credit]:
        root["creditText"] = credits
    for url, name in PROFILES.items():
        properties = {"@type": "CreativeWork", "name": name, "version": url.split("/")[-1]}
        root.append_to("conformsTo", crate.add(ContextEntity(crate, url, properties)))
