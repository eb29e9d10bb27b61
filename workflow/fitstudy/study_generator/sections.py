"""The sections of a generated study file: each has its keys, and the reasons for them."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import yaml

from fitstudy.evaluation.warnings import MAX_MAJORITY_FRACTION, check_features
from fitstudy.model_selection.context import StudyContext
from fitstudy.study.data_options import ALL_COLUMNS
from fitstudy.study.positive_class import AFFIRMATIVE_LABELS
from fitstudy.study.schema import SplitOptions
from fitstudy.study_generator.model_choice import choose_models
from fitstudy.study_generator.row_keys import RowKeys
from fitstudy.tables.dataset_builder import LoadedDataset, format_exclusion_notes

COMMENT_WIDTH = 98
MAX_LISTED_FEATURES = 200  # more are listed only if detection would give others


class StudySection(NamedTuple):
    """Some keys of a study file as YAML `text`, and the sentences in the comment above them."""

    text: str
    comments: Sequence[str] = ()  # written to the file
    reasons: Sequence[str] = ()  # written to the file, and printed

    def format_yaml(self) -> str:
        """Return `text` below its comment lines."""
        # YAML forbids control characters even in comments.
        sentences = ("".join(filter(str.isprintable, s)) for s in (*self.comments, *self.reasons))
        lines = (line for text in sentences for line in textwrap.wrap(text, COMMENT_WIDTH))
        return "".join(f"# {line}\n" for line in lines) + self.text


def build_sections(
    context: StudyContext, dataset: LoadedDataset, row_keys: RowKeys, is_detected: bool
) -> list[StudySection]:
    """Return the sections in the order of the file.

    All rows of `context` are training rows. `is_detected` is whether its features are those of a
    study without the key `features`.
    """
    models = "".join(model.format_yaml() for model in choose_models(context))
    return [
        _build_data_section(context, row_keys),
        *_build_class_sections(context),
        _build_feature_section(context, dataset, is_detected),
        _build_split_section(context, dataset, row_keys),
        StudySection(
            f"models:\n{models}",
            ["Cross-validation on the training rows selects one. A list of values is a sweep."],
        ),
    ]


def _build_data_section(context: StudyContext, row_keys: RowKeys) -> StudySection:
    study = context.study
    data = study.data.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if list(data.get("missing", ())) == [ALL_COLUMNS]:
        data["missing"] = data["missing"][ALL_COLUMNS]
    return StudySection(
        _dump_yaml(
            {"title": study.title, "data": data, "task": study.task, "target": study.target}
        ),
        ["docs/study-file.md describes every key. Paths are relative to the parent of studies/."],
        list(filter(None, [row_keys.id_reason])),
    )


def _build_class_sections(context: StudyContext) -> Iterator[StudySection]:
    if not context.classes:
        return
    counts, row_count = context.count_classes(context.train_indices), len(context.table)
    if len(context.classes) == 2:
        label, count = context.classes[context.positive_index], counts[context.positive_index]
        if label.casefold() in AFFIRMATIVE_LABELS:
            cause = "its label is affirmative"
        else:
            cause = (
                "it is the rarer" if 2 * count < row_count else "the classes are equally frequent"
            )
        reason = (
            f"The positive class is '{label}' ({count:,} of {row_count:,} rows), since {cause}. "
            "Curves, odds ratios and thresholds describe it."
        )
        yield StudySection(_dump_yaml({"positive": label}), reasons=[reason])
    if (majority_fraction := max(counts) / row_count) > MAX_MAJORITY_FRACTION:
        reason = (
            f"The outcome is rare: always predicting the most frequent class is right for "
            f"{majority_fraction:.1%} of the rows. The metric is therefore log_loss, which scores "
            "probabilities, and not accuracy."
        )
        yield StudySection("metric: log_loss\n", reasons=[reason])


def _build_feature_section(
    context: StudyContext, dataset: LoadedDataset, is_detected: bool
) -> StudySection:
    names = context.feature_names
    if is_detected and len(names) > MAX_LISTED_FEATURES:
        text = ""
        comment = f"Models read all {len(names):,} usable columns. List `features` to choose some."
    else:
        text = _dump_yaml({"features": list(names)})
        comment = (
            "Models read these columns. Remove any that would not be known at prediction time."
        )
    reasons = [warning.message for warning in check_features(context)]
    if calendar_names := [each.name for each in dataset.schema.columns if each.source is not None]:
        reasons.append(f"These categories are derived from dates: {', '.join(calendar_names)}.")
    return StudySection(
        text, [comment, *format_exclusion_notes(dataset.exclusion_reasons)], reasons
    )


def _build_split_section(
    context: StudyContext, dataset: LoadedDataset, row_keys: RowKeys
) -> StudySection:
    split = SplitOptions().model_dump(include={"test_fraction", "seed"})
    comments, reasons = ["The rows that are held out for testing."], []
    if row_keys.group_name is not None:
        split["group"] = row_keys.group_name
    if row_keys.group_reason is not None:
        reasons.append(row_keys.group_reason)
    else:
        comments.append("If several rows belong to one person or site, add `group: COLUMN`.")
    if context.copied_row_count:
        reasons.append(
            f"{context.copied_row_count:,} of the {len(context.table):,} rows are copies of other "
            "rows, far more than chance explains. Each will stay with its original in every split."
        )
    if suggestion := suggest_ordered_split(context, dataset):
        reasons.append(suggestion)
    else:
        comments.append("To test on the latest rows, write {column: COLUMN, test_from: VALUE}.")
    return StudySection(f"split: {_dump_flow_yaml(split)}\n", comments, reasons)


def suggest_ordered_split(context: StudyContext, dataset: LoadedDataset) -> str | None:
    """Return a sentence with a split by the first complete column of dates, if there is one."""
    date_names = (c.name for c in dataset.schema.columns if c.type == "date" and c.source is None)
    name = next((n for n in date_names if not context.table.get_column(n).has_missing), None)
    if name is None:
        return None
    day = int(np.quantile(context.table[name], 1 - SplitOptions().test_fraction))
    ordered_split = _dump_flow_yaml({"column": name, "test_from": np.datetime64(day, "D").item()})
    return (
        f"'{name}' holds dates, and a random split trains on later rows too. To predict the "
        f"future, test on the latest rows with split: {ordered_split}"
    )


def _dump_yaml(content: dict[str, Any], **options: Any) -> str:
    return yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=1_000, **options)


def _dump_flow_yaml(content: dict[str, Any]) -> str:
    return _dump_yaml(content, default_flow_style=True).strip()
