"""The result of a study as Python objects."""

import html
import os
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from fitstudy.api.frame_study import FrameStudy
from fitstudy.api.frames import (
    build_frame_columns,
    build_prediction_frame,
    build_result_frame,
    require_frame,
)
from fitstudy.api.messages import adapt_errors, adapt_message
from fitstudy.errors import StudyError, StudyWarning
from fitstudy.evaluation.results import HeldOutPredictions
from fitstudy.model_selection.context import StudyContext
from fitstudy.models.serialization import ModelFile
from fitstudy.prediction.columns import predict_table
from fitstudy.report.study import result_tables
from fitstudy.report.study.prediction_tables import generate_prediction_tables, get_identifiers
from fitstudy.report.study.summary import build_summary
from fitstudy.report.study.terminal import format_ranking
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.report.study.warnings import list_warnings
from fitstudy.stages.loading import refit_models
from fitstudy.study.schema import BEST_MODEL
from fitstudy.tables.readers.dataframe import DataFrameReader
lazy from fitstudy.report.plotting.svg import render_svg
lazy from fitstudy.report.study.figures import draw_figures
lazy from fitstudy.report.study.page import render_standalone_page

MAX_REPR_MODELS = 8
# The frame keeps the page's styles from the notebook, and `sandbox` disables scripts in it.
INLINE_FRAME = (
    '<iframe sandbox title="{title}" srcdoc="{page}" '
    'style="width:100%;height:40rem;border:0;background:#fff;resize:vertical"></iframe>'
)


class StudyOutputs(NamedTuple):
    """What the stages of a study compute, in memory."""

    view_model: StudyViewModel
    context: StudyContext
    row_numbers: np.ndarray  # of each row of the table in its source, from 1
    predictions: list[HeldOutPredictions]
    model_file: ModelFile


class StudyResult:
    """The results of `run_study` or `load_study_result`. A notebook shows it as the report.

    Each DataFrame has the columns of the CSV file of the same name in `reports/NAME/`.
    """

    def __init__(self, outputs: StudyOutputs, source: FrameStudy | None = None) -> None:
        self._outputs, self._view_model, self._source = outputs, outputs.view_model, source

    @property
    def selected_model(self) -> str:
        """The name of the model with the best cross-validation score."""
        return self._view_model.evaluation.selected_model

    @property
    def metric(self) -> str:
        """The name of the study's metric, by which models are ranked and compared."""
        return self._view_model.evaluation.metric

    @property
    def features(self) -> list[str]:
        """The listed or detected features."""
        return list(self._view_model.load_report.features)

    @property
    def notes(self) -> list[str]:
        """Sentences on the keys that were chosen, the columns left out and the missing values."""
        return list(map(adapt_message, self._view_model.load_report.notes))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row per model, split and metric, with its confidence interval."""
        return build_result_frame(result_tables.build_metrics_table(self._view_model))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """One row per split and pair of models, with the paired test of their difference."""
        return build_result_frame(result_tables.build_comparisons_table(self._view_model))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """One row per model, class and term."""
        return build_result_frame(result_tables.build_coefficients_table(self._view_model))

    @cached_property
    def importance(self) -> pd.DataFrame:
        """One row per leading model and feature. A larger value means more important."""
        return build_result_frame(result_tables.build_importance_table(self._view_model))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per model and test row. `row` counts the rows of the table from 1."""
        outputs, study = self._outputs, self._view_model.study
        header, *tables = generate_prediction_tables(
            outputs.predictions,
            self._view_model.evaluation.classes,
            outputs.row_numbers,
            get_identifiers(outputs.context.table, study.data.id),
        )
        frames = [build_prediction_frame(table, study) for table in tables or [header]]
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """The `code` and `message` of each finding that may invalidate the results."""
        rows = [(code, adapt_message(text)) for code, text in list_warnings(self._view_model)]
        return pd.DataFrame(rows, columns=list(StudyWarning._fields), dtype="str")

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The figures of the report, by name. They are not registered with pyplot."""
        figures = draw_figures(self._view_model)
        for figure in figures.values():
            # Jupyter otherwise draws a figure only after pyplot has loaded its backend.
            vars(figure)["_repr_svg_"] = partial(render_svg, figure)
        return figures

    def predict(
        self, new_frame: pd.DataFrame, model: str = BEST_MODEL, interval: float | None = None
    ) -> pd.DataFrame:
        """Predict the target for every row of `new_frame`.

        Parameters
        ----------
        new_frame : pandas.DataFrame
            It needs the columns that the model reads, which are matched by name.
        model : str, default="best"
            A model of the study. "best" is the selected one, refitted to all rows.
        interval : float, optional
            For a regression, the coverage of the prediction interval, such as 0.9.

        Returns
        -------
        pandas.DataFrame
            The columns of `fitstudy predict`, with the index of `new_frame`. `attrs["notes"]` has
            the sentences that the command prints, such as those on unseen levels.
        """
        if interval is not None and not (isinstance(interval, Real) and 0 < interval < 1):
            raise StudyError(
                f"interval must be a number between 0 and 1, such as 0.9, got {interval!r}."
            )
        study, model_file, model = self._view_model.study, self._outputs.model_file, str(model)
        with adapt_errors():
            columns = build_frame_columns(require_frame("new_frame", new_frame), "new_frame")
            if not len(new_frame):
                raise StudyError("new_frame has no rows.")
            if model in model_file.models:  # a loaded result has no fitted outside estimator
                refit_models({model: model_file.models[model]}, self._outputs.context)
            reader = DataFrameReader(columns, study.data)
            predictions, notes = predict_table(reader, study, model_file, model, interval)
        frame = build_prediction_frame(predictions, study)
        frame.index = new_frame.index.copy()
        frame.attrs["notes"] = notes
        return frame

    def save_study(self, directory: str | os.PathLike[str], name: str) -> Path:
        """Write `studies/NAME.yaml` and `data/NAME.parquet`, and return the path of the first.

        `fitstudy run` in `directory` then computes the same numbers. The table has all columns of
        the DataFrame as they were in `run_study`. As with `fitstudy new`, the study file names
        `schemas/study.schema.json` for editors, which is written unless it exists.

        Raises
        ------
        FileExistsError
            If one of the files exists. Nothing is written then.
        StudyError
            If `name` is invalid, or a study file cannot express an estimator object.
        """
        if self._source is None:
            raise StudyError("This result was loaded from a saved study. Copy its files instead.")
        return self._source.save_files(Path(directory).expanduser(), name)

    def to_html(self) -> str:
        """Return the report as one HTML document that needs no other file."""
        return render_standalone_page(self._view_model)

    def _repr_html_(self) -> str:
        title = self._view_model.study.title
        return INLINE_FRAME.format(title=html.escape(title), page=html.escape(self.to_html()))

    def __repr__(self) -> str:
        summary = build_summary(self._view_model)
        ranking = summary.model_copy(update={"ranking": summary.ranking[:MAX_REPR_MODELS]})
        return (
            f"StudyResult(target={summary.target!r}, selected_model={self.selected_model!r}, "
            f"models={len(summary.ranking)}, warnings={len(summary.warnings)})\n"
            f"{format_ranking(ranking)}"
        )
