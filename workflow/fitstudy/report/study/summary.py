"""summary.json: the top of a study's page as data. The index and the terminal show it too."""

from pathlib import Path

from fitstudy.atomic_io import read_json
from fitstudy.evaluation.results import (
    OptionValue,
    PredictionInterval,
    Record,
    Scores,
    SplitName,
)
from fitstudy.statistics.estimate import Estimate
lazy from fitstudy.report.study.conclusions import build_conclusions, convert_to_text
lazy from fitstudy.report.study.methods import build_methods_paragraph
lazy from fitstudy.report.study.view_model import StudyViewModel
lazy from fitstudy.report.study.warnings import list_warnings


class WarningRecord(Record):
    """A `StudyWarning` that is stored as a JSON object."""

    code: str
    message: str


class RankedModel(Record):
    """The study's metric for one model."""

    model: str
    label: str  # of the candidate that tuning selected; `model` if there is none
    scores: dict[SplitName, Estimate]
    failed_splits: list[SplitName]


class StudySummary(Record):
    """The content of summary.json. docs/reports.md describes each field."""

    selected_model: str
    selected_options: dict[str, OptionValue]
    metric: str
    task: str
    target: str
    positive_class: str | None
    decision_threshold: float | None
    prediction_interval: PredictionInterval | None
    train_row_count: int
    test_row_count: int
    conclusions: dict[str, str]
    warnings: list[WarningRecord]
    scores: Scores
    ranking: list[RankedModel]
    methods: str


def build_summary(view_model: StudyViewModel) -> StudySummary:
    """Return the summary of the study in `view_model`."""
    evaluation = view_model.evaluation
    selected = evaluation.selected_model
    diagnostics = evaluation.diagnostics.get(selected)
    decisions = diagnostics.decisions if diagnostics else None
    conclusions = build_conclusions(view_model)
    return StudySummary(
        selected_model=selected,
        selected_options=view_model.get_selected_options(selected),
        metric=evaluation.metric,
        task=evaluation.task,
        target=view_model.study.target,
        positive_class=evaluation.positive_class,
        decision_threshold=decisions.threshold if decisions else None,
        prediction_interval=diagnostics.prediction_interval if diagnostics else None,
        train_row_count=evaluation.protocol.train_row_count,
        test_row_count=evaluation.protocol.test_row_count,
        conclusions={key: convert_to_text(html) for key, html in conclusions.items()},
        warnings=[WarningRecord(**warning._asdict()) for warning in list_warnings(view_model)],
        scores={split: view_model.get_scores(selected, split) for split in view_model.splits},
        ranking=[_summarize_model(view_model, name) for name in evaluation.ranking],
        methods=build_methods_paragraph(view_model),
    )


def load_summary(path: Path) -> StudySummary:
    """Read summary.json."""
    return StudySummary.model_validate(read_json(path))


def _summarize_model(view_model: StudyViewModel, name: str) -> RankedModel:
    metric, splits = view_model.evaluation.metric, view_model.splits
    return RankedModel(
        model=name,
        label=view_model.get_selected_label(name) or name,
        scores={
            split: score for split in splits if (score := view_model.get_score(name, split, metric))
        },
        failed_splits=[split for split in splits if view_model.has_failed(name, split)],
    )
