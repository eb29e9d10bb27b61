"""Write the front page and, with the course, the verdicts on the published values."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from fitstudy.lessons.syllabus import POKEMON_PATH, list_missing_inputs
from fitstudy.report.site import build_study_cards, write_index_page
from fitstudy.report.study.summary import load_summary
from fitstudy.study.schema import Study
lazy from fitstudy.lessons.front_page import write_front_page


def run_stage(inputs: SimpleNamespace, outputs: SimpleNamespace, studies: Sequence[Study]) -> None:
    summaries = {path.parent.name: load_summary(path) for path in inputs.summaries}
    if chapter_paths := {path.stem: path for path in inputs.chapter_results}:
        write_front_page(outputs.page, outputs.claims, chapter_paths, studies, summaries)
        return
    uses_course_data = any(Path(study.data.path) == Path(POKEMON_PATH) for study in studies)
    missing_inputs = list_missing_inputs(studies) if uses_course_data else []
    write_index_page(outputs.page, build_study_cards(studies, summaries), missing_inputs)
