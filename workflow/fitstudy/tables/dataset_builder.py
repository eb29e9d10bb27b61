"""Conversion of a study's files to numeric columns, with their schema and a load report."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Column
from fitstudy.errors import StudyError, StudyWarning
from fitstudy.study.data_options import ALL_COLUMNS, format_data_option
from fitstudy.study.parameter_grid import BASELINE
from fitstudy.study.schema import Study
from fitstudy.tables.calendar_features import CalendarFeature, DateColumn, find_calendar_feature
from fitstudy.tables.categorical import MAX_LEVELS, CategoricalColumn, sort_levels
from fitstudy.tables.feature_detection import find_exclusion_reason
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.filtering import RowSelection, filter_rows, find_test_rows
from fitstudy.tables.identifiers import Identifiers, create_test_identifiers, read_identifiers
from fitstudy.tables.load_report import LoadReport, RowCounts, truncate_notes
from fitstudy.tables.missing_codes import find_missing_codes, is_na_a_level
from fitstudy.tables.new_rows import (
    check_level_overlap,
    find_out_of_range,
    open_new_table,
)
from fitstudy.tables.numeric import NumericColumn, convert_numeric_column
from fitstudy.tables.raw_column import (
    InvalidCellError,
    RawColumn,
    find_present_columns,
    read_raw_columns,
)
from fitstudy.tables.readers import open_table
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.schema import ColumnSchema, TableSchema

MAX_LISTED_ITEMS = 3
INVALID_DATES_REASON = (
    "a date is invalid or ambiguous. List the column under features (--features) to locate it"
)
UNIT_NOTES = {
    "date": "The dates in '{}' are counted in days since 1970-01-01.",
    "time": "The times in '{}' are counted in hours.",
}


class MarkerSuggestion(NamedTuple):
    """A value of `data.missing` for one column, and the finding that calls for it."""

    markers: tuple[str, ...]
    reason: str


class LoadedDataset(NamedTuple):
    """The used rows of `data.path`, followed by those of `split.test_path`.

    Attributes
    ----------
    columns, values
        The features, the other columns that models read, the target, and the columns of the split,
        the identifier and the weight. Each has a float64 vector of numbers or level indices, with
        NaN where missing.
    row_numbers
        Each row's number among the data rows of its file, from 1.
    is_test
        Whether the test file or `split.column` makes the row a test row.
    report
        The features, row counts, notes and warnings.
    schema
        The schema of the target and of the columns that models read.
    exclusion_reasons
        By name, why a column was not detected as a feature.
    marker_suggestions
        By name, the missing-value markers that a column probably needs.
    """

    columns: list[Column]
    values: list[np.ndarray]
    row_numbers: np.ndarray
    is_test: np.ndarray
    report: LoadReport
    schema: TableSchema
    exclusion_reasons: dict[str, str]
    marker_suggestions: dict[str, MarkerSuggestion]


def load_dataset(study: Study) -> LoadedDataset:
    """Read the files that `study` names."""
    with open_table(study.data.path, study.data) as reader:
        builder = DatasetBuilder(study, reader)
    if (test_path := study.split.test_path) is not None:
        with open_new_table(test_path, study.data, builder.file_format, [study.target]) as reader:
            builder.append_test_rows(reader)
    return builder.build_dataset()


def format_exclusion_notes(reasons: dict[str, str]) -> list[str]:
    """Return the sentences for `LoadedDataset.exclusion_reasons`."""
    return truncate_notes(
        [f"The column '{name}' is left out: {why}." for name, why in reasons.items()]
    )


@dataclass
class _ColumnState:
    """A column under construction. `schema` describes the training file alone."""

    schema: ColumnSchema
    values: np.ndarray
    levels: tuple[str, ...] | None = None
    merged_labels: dict[str, str] = field(default_factory=dict)


class DatasetBuilder:
    """Converts the training file on construction, and optionally a test file after it.

    Parameters
    ----------
    study
        The study. Its `data.path` is not opened.
    reader
        The open training file.
    excluded
        What must not be detected as a feature: column indices, and names of calendar features.
    """

    def __init__(
        self, study: Study, reader: TableReader, excluded: Collection[int | str] = ()
    ) -> None:
        self._study = study
        self._description = reader.description
        self._columns: dict[str, _ColumnState] = {}
        self._row_numbers: list[np.ndarray] = []
        self._row_counts: list[RowCounts] = []
        self._warnings: list[StudyWarning] = []
        self._exclusion_reasons: dict[str, str] = {}
        self._marker_suggestions: dict[str, MarkerSuggestion] = {}
        self._excluded = excluded
        self._date_columns: dict[int, DateColumn] = {}  # of the file being read, by column index
        self._calendar_features = {
            name: feature
            for name in _list_model_names(study)
            if (feature := find_calendar_feature(reader, name))
        }

        required_names = self._list_source_names(_list_required_names(study))
        listed_features = _get_listed_features(study)
        spellings = self._get_spellings(reader, required_names)
        candidates = {}
        if listed_features is None:
            reserved_indices = {*map(reader.find_column, _list_reserved_names(study)), *excluded}
            candidates = {
                index: spellings.get(index, name)
                for index, name in enumerate(reader.column_names)
                if index not in reserved_indices
            }
        names, text_indices = self._find_columns(reader, required_names)
        names |= {i: name for i, name in candidates.items() if not reader.find_unreadable_reason(i)}
        reader.expected_levels |= dict.fromkeys(map(reader.find_column, _list_numeric_names(study)))
        raw_columns = read_raw_columns(reader, names, text_indices)
        selection = filter_rows(study, reader, raw_columns, is_training=True)
        self._record_selection(reader, selection)
        self._features = listed_features or self._detect_features(reader, candidates, raw_columns)
        self._fitted_names = {*self._features, *_list_model_names(study), study.target}
        self._is_test = np.zeros(selection.counts.used, bool)
        if study.split.column is not None:
            split_column = raw_columns[reader.find_column(study.split.column)]
            self._is_test = find_test_rows(study.split, split_column)
        self._convert_training_columns(reader, raw_columns, selection.target_markers)
        self._date_columns.clear()
        self._notes = list(reader.notes)
        self.file_format: FileFormat = reader.file_format

    def append_test_rows(self, reader: TableReader) -> None:
        """Read a test file by the schema of the training file, and append its used rows."""
        id_name = self._study.data.id
        states = {name: state for name, state in self._columns.items() if name != id_name}
        id_names = [] if id_name is None else [*find_present_columns(reader, [id_name]).values()]
        if id_name is not None and id_name == self._study.split.group:
            id_names = [id_name]  # a group is required
        names, text_indices = self._find_columns(
            reader, self._list_source_names([*states, *id_names])
        )
        schemas = [state.schema for state in states.values()]
        text_indices |= {reader.find_column(s.name) for s in schemas if s.levels is not None}
        raw_columns = read_raw_columns(reader, names, text_indices, schemas)
        selection = filter_rows(self._study, reader, raw_columns, is_training=False)
        self._record_selection(reader, selection)
        self._is_test = np.concatenate([self._is_test, np.ones(selection.counts.used, bool)])
        if id_name is not None:
            id_column = raw_columns[reader.find_column(id_name)] if id_names else None
            self._append_test_identifiers(self._columns[id_name], id_column)
        for name, feature in self._calendar_features.items():
            dates = self._parse_dates(raw_columns[reader.find_column(feature.source)])
            state = states.pop(name)
            state.values = np.concatenate([state.values, dates.compute_field(feature.field)])
        for name, state in states.items():
            column = raw_columns.pop(reader.find_column(name))
            if state.levels is None:
                self._append_test_numbers(state, column)
            else:
                self._append_test_labels(state, column)
            self._check_prediction_column(column, state.values[-selection.counts.used :])
        self._notes += [f"Test table: {note}" for note in reader.notes]

    def build_dataset(self) -> LoadedDataset:
        """Check the levels of all rows, and return the result."""
        columns, column_notes = [], []
        for name, state in self._columns.items():
            if state.levels is not None:
                self._check_level_count(name, state)
                self._check_similar_levels(name, state.levels)
            missing_count = int(np.count_nonzero(np.isnan(state.values)))
            column_notes += _describe_column(state, missing_count)
            columns.append(Column(name, state.levels, missing_count > 0))
        counts = RowCounts(*map(sum, zip(*self._row_counts, strict=True)))
        notes = [*format_exclusion_notes(self._exclusion_reasons), *truncate_notes(column_notes)]
        column_schemas = tuple(
            state.schema for name, state in self._columns.items() if name in self._fitted_names
        )
        return LoadedDataset(
            columns=columns,
            values=[state.values for state in self._columns.values()],
            row_numbers=np.concatenate(self._row_numbers),
            is_test=self._is_test,
            report=LoadReport(
                self._features, counts, (*self._notes, *notes), tuple(self._warnings)
            ),
            schema=TableSchema(file_format=self.file_format, columns=column_schemas),
            exclusion_reasons=self._exclusion_reasons,
            marker_suggestions=self._marker_suggestions,
        )

    def _list_filter_names(self) -> list[str]:
        return [*self._study.data.where, *self._study.data.exclude]

    def _list_source_names(self, names: list[str]) -> list[str]:
        """Return the columns to read for `names`, with the sources of calendar features first."""
        features = self._calendar_features
        sources = [features[name].source for name in names if name in features]
        return [*sources, *(name for name in names if name not in features)]

    def _get_spellings(self, reader: TableReader, required_names: list[str]) -> dict[int, str]:
        """Return the study's spelling of each column that it names. Unknown names raise."""
        data = self._study.data
        marker_names = [name for name in data.missing or () if name != ALL_COLUMNS]
        names = [*data.verbatim, *data.categorical, *marker_names, *required_names]
        return {reader.find_column(name): name for name in names}

    def _find_columns(
        self, reader: TableReader, names: list[str]
    ) -> tuple[dict[int, str], set[int]]:
        """Return `names` and the filter columns by index, and the indices to read as text."""
        filter_names = self._list_filter_names()
        names_by_index = {reader.find_column(name): name for name in (*filter_names, *names)}
        label_indices = find_present_columns(reader, _list_label_names(self._study))
        return names_by_index, {*map(reader.find_column, filter_names), *label_indices}

    def _record_selection(self, reader: TableReader, selection: RowSelection) -> None:
        if origin := reader.read_row_origin():
            self._row_numbers.append(origin.row_numbers[selection.row_indices])
            _, filtered_out, without_target, zero_weight = origin
            self._row_counts.append(
                RowCounts(sum(origin[1:]), filtered_out, without_target, 0, zero_weight)
            )
        else:
            self._row_numbers.append(selection.row_indices + 1)
        self._row_counts.append(selection.counts)

    def _detect_features(
        self, reader: TableReader, candidates: dict[int, str], raw_columns: dict[int, RawColumn]
    ) -> tuple[str, ...]:
        features = []
        for index, name in candidates.items():
            reason = reader.find_unreadable_reason(index) or find_exclusion_reason(
                raw_columns[index]
            )
            if reason is not None:
                self._exclusion_reasons[name] = reason
                continue
            try:
                features += [name, *self._detect_calendar_features(raw_columns[index])]
            except InvalidCellError:
                self._exclusion_reasons[name] = INVALID_DATES_REASON
        split = self._study.split
        if split.column is not None and split.test_from is not None:
            # Test rows have no day number in common with training rows, but do have weekdays.
            features += self._detect_calendar_features(
                raw_columns[reader.find_column(split.column)]
            )
        is_required = any(each.hyperparameters.features is None for each in self._study.candidates)
        if not features and (is_required or not self._study.prediction_columns):
            notes = format_exclusion_notes(self._exclusion_reasons)
            sentences = [
                *notes[:MAX_LISTED_ITEMS],
                "List the ones to use under features (--features).",
            ]
            raise StudyError(
                f"{reader.description} has no column to use as a feature. {' '.join(sentences)}"
            )
        return tuple(features)

    def _detect_calendar_features(self, column: RawColumn) -> list[str]:
        """Register and name the calendar features that `column` supports, if it holds dates."""
        if column.inferred_type != "date" or column.is_declared_categorical:
            return []
        fields = self._parse_dates(column).list_supported_fields()
        features = {
            feature.name: feature
            for feature in (CalendarFeature(field, column.name) for field in fields)
            if feature.name not in self._excluded and not column.reader.match_columns(feature.name)
        }
        self._calendar_features |= features
        return list(features)

    def _parse_dates(self, column: RawColumn) -> DateColumn:
        if column.index not in self._date_columns:
            self._date_columns[column.index] = DateColumn(column)
        return self._date_columns[column.index]

    def _convert_numbers(self, column: RawColumn) -> NumericColumn:
        dates = self._date_columns.get(column.index)
        return convert_numeric_column(column) if dates is None else dates.converted

    def _convert_training_columns(
        self, reader: TableReader, raw_columns: dict[int, RawColumn], target_markers: list[str]
    ) -> None:
        names = [*self._features, *_list_required_names(self._study)]
        label_indices = find_present_columns(reader, _list_label_names(self._study))
        if (weight := self._study.weight) and reader.find_column(weight) in label_indices:
            raise StudyError(
                f"{self._description}: '{weight}' is the weight, so it cannot also be a category, "
                "a group or an identifier."
            )
        for name, feature in self._calendar_features.items():
            dates = self._parse_dates(raw_columns[reader.find_column(feature.source)])
            schema = dates.converted.schema.model_copy(
                update={"name": name, "source": feature.source}
            )
            self._columns[name] = _ColumnState(
                schema, dates.compute_field(feature.field), feature.levels
            )
        file_names = [name for name in names if name not in self._calendar_features]
        for index, name in _find_distinct_columns(reader, file_names).items():
            # Each raw column is released once it is converted, which bounds the memory.
            column = raw_columns.pop(index)
            column = column if column.name == name else replace(column, name=name)
            if name == self._study.data.id:
                self._columns[name] = self._convert_training_identifiers(column)
            elif (
                index in label_indices
                or column.is_declared_categorical
                or column.inferred_type == "category"
            ):
                markers = target_markers if name == self._study.target else None
                self._columns[name] = self._convert_training_labels(column, markers)
            else:
                self._columns[name] = self._convert_training_numbers(column)
            self._check_prediction_column(column, self._columns[name].values)
        self._columns = {name: self._columns[name] for name in names}

    def _check_prediction_column(self, column: RawColumn, values: np.ndarray) -> None:
        if column.name in self._study.prediction_columns and (is_missing := np.isnan(values)).any():
            raise column.create_error(
                int(is_missing.argmax()),
                f"the provided prediction is missing in {is_missing.sum():,} of {len(values):,} "
                "rows, and all models are scored on the same rows. Fill it in, or drop those rows "
                f"with data.exclude: {{{column.name}: ['']}}.",
            )

    def _convert_training_identifiers(self, column: RawColumn) -> _ColumnState:
        if column.name in self._fitted_names:
            raise StudyError(
                f"{self._description}: '{column.name}' is data.id, so no model may read it. "
                "Remove it from the features, or remove data.id."
            )
        split = self._study.split
        # The level indices of `split.column` give the time order of the rows.
        is_time = column.name == split.column and split.test_from is not None
        times = convert_numeric_column(column).values if is_time else None
        labels, indices = read_identifiers(column, times)
        return _ColumnState(ColumnSchema(name=column.name), indices, labels)

    def _append_test_identifiers(self, state: _ColumnState, column: RawColumn | None) -> None:
        if column is None:
            identifiers = create_test_identifiers(self._row_numbers[-1].tolist())
            self._notes.append(
                f"The test table has no column '{state.schema.name}', so its rows are "
                "identified by their numbers."
            )
        else:
            identifiers = read_identifiers(column)
        training_identifiers = Identifiers(state.levels or (), state.values)
        state.levels, state.values = training_identifiers.append_rows(identifiers)

    def _convert_training_numbers(self, column: RawColumn) -> _ColumnState:
        values, schema = self._convert_numbers(column)
        training_values = values if self._study.split.column is None else values[~self._is_test]
        minimum, maximum = np.fmin.reduce(training_values), np.fmax.reduce(training_values)
        if not np.isnan(minimum):
            schema = schema.model_copy(
                update={"minimum": float(minimum), "maximum": float(maximum)}
            )
        if schema.type == "number":
            self._check_missing_codes(column, values)
        return _ColumnState(schema, values)

    def _convert_training_labels(
        self, column: RawColumn, target_markers: list[str] | None
    ) -> _ColumnState:
        """Convert a category. `target_markers` is None unless `column` is the target."""
        labels = self._read_labels(column)
        markers = labels.missing_markers if target_markers is None else target_markers
        if column.missing_markers is None and column.name in self._fitted_names:
            self._check_label_markers(column.name, labels.levels, markers)
        is_numbered_target = target_markers is not None and column.inferred_type == "number"
        if is_numbered_target and not labels.has_codes:
            self._check_missing_codes(column, labels.parse_level_values())
        schema = ColumnSchema(
            name=column.name, type="category", levels=labels.levels, has_codes=labels.has_codes
        )
        values = labels.encode_levels(labels.levels)
        return _ColumnState(schema, values, labels.levels, labels.merged_labels)

    def _append_test_numbers(self, state: _ColumnState, column: RawColumn) -> None:
        values = self._convert_numbers(column).values
        state.values = np.concatenate([state.values, values])
        outside_count = int(find_out_of_range(values, state.schema).sum())
        if outside_count and column.name in self._fitted_names:
            message = (
                f"'{column.name}' is far outside its training range "
                f"({state.schema.describe_range()}) in {outside_count:,} of {len(values):,} test "
                "rows. Check its unit and missing-value codes in the test file."
            )
            self._warnings.append(StudyWarning("test_values_out_of_range", message))

    def _append_test_labels(self, state: _ColumnState, column: RawColumn) -> None:
        labels, training_levels = self._read_labels(column), state.levels or ()
        if column.name == self._study.target and set(labels.levels).isdisjoint(training_levels):
            raise StudyError(
                f"{self._description} and {column.reader.description} share no class of "
                f"'{column.name}': the first has {_format_items(training_levels)}, and the second "
                f"{_format_items(labels.levels)}. Use the same labels in both files."
            )
        # New groups are the purpose of a grouped split.
        is_checked = column.name in self._fitted_names and column.name != self._study.split.group
        if is_checked and not check_level_overlap(column, labels):
            message = (
                f"No level of '{column.name}' in the test file, such as '{labels.levels[0]}', "
                "occurs in the training file. The models have no estimate for these levels."
            )
            self._warnings.append(StudyWarning("unseen_test_levels", message))
        state.levels = sort_levels({*training_levels, *labels.levels})
        indices = {level: index for index, level in enumerate(state.levels)}
        new_indices = np.array([*(indices[level] for level in training_levels), np.nan])
        training_values = new_indices[np.nan_to_num(state.values, nan=-1).astype(np.int64)]
        state.values = np.concatenate([training_values, labels.encode_levels(state.levels)])
        state.merged_labels |= labels.merged_labels

    def _read_labels(self, column: RawColumn) -> CategoricalColumn:
        labels = CategoricalColumn(column)
        if column.name == self._study.split.group and (mask := labels.find_missing_cells()).any():
            raise column.create_error(int(mask.argmax()), "the group is missing. Fill it in.")
        return labels

    def _check_missing_codes(self, column: RawColumn, values: np.ndarray) -> None:
        name = column.name
        if name in self._fitted_names and (codes := find_missing_codes(values)):
            count = int(np.isin(values, list(map(float, codes))).sum())
            reason = (
                f"'{name}' is {' or '.join(codes)} in {count:,} of {len(values):,} rows, apart "
                "from its other values, which suggests a code for a missing value."
            )
            self._marker_suggestions[name] = MarkerSuggestion(codes, reason)
            hint = "It is fitted as a value. If it is a code, list it under data.missing."
            self._warnings.append(StudyWarning("missing_value_code", f"{reason} {hint}"))

    def _check_label_markers(self, name: str, levels: tuple[str, ...], markers: list[str]) -> None:
        """Warn if `markers`, which were read as missing values by default, may be levels."""
        is_target = name == self._study.target
        if is_na_a_level(levels, markers):
            reason = f"'{name}' has NA among region codes, which suggests that NA is a level."
            other_markers = tuple(marker for marker in markers if marker != "NA")
            self._marker_suggestions[name] = MarkerSuggestion(other_markers, reason)
        elif not (is_target and markers):
            return
        message = (
            f"In '{name}', {_format_items(markers)} was read as a missing value"
            f"{', and those rows were left out' if is_target else ''}. If it is a "
            f"{'class' if is_target else 'level'}, set {format_data_option('missing')} to the "
            f"markers that do apply, such as {{{name}: []}} for none."
        )
        self._warnings.append(StudyWarning("label_read_as_missing", message))

    def _check_similar_levels(self, name: str, levels: tuple[str, ...]) -> None:
        """Warn of levels that differ only in final punctuation, which may or may not be a typo."""
        if name not in self._fitted_names:
            return
        first_levels: dict[str, str] = {}
        for level in levels:
            if (other := first_levels.setdefault(level.rstrip(".,;。"), level)) != level:
                message = (
                    f"In '{name}', '{other}' and '{level}' are different levels. If they mean the "
                    "same, correct the table."
                )
                self._warnings.append(StudyWarning("similar_levels", message))
                return

    def _check_level_count(self, name: str, state: _ColumnState) -> None:
        is_target = name == self._study.target
        # Levels that only the test file has add no terms, but do add classes.
        levels = (state.levels if is_target else state.schema.levels) or ()
        if len(levels) > MAX_LEVELS and name in self._fitted_names:
            hint = "For numbers, use task: regression" if is_target else "Leave it out"
            raise StudyError(
                f"{self._description}: '{name}' has {len(levels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. {hint}, or merge its rare levels."
            )
        if is_target and len(levels) < 2:
            raise StudyError(
                f"{self._description}: the target '{name}' is '{levels[0]}' in every row. "
                "Classification needs two classes or more."
            )


def _get_listed_features(study: Study) -> tuple[str, ...] | None:
    """Return the study's features, or those of its models if each lists its own; else None."""
    if study.features is not None:
        return study.features
    feature_lists = [
        candidates[0].hyperparameters.features
        for name, candidates in study.models.items()
        if name != BASELINE
    ]
    if not feature_lists or None in feature_lists:
        return None
    return tuple(dict.fromkeys(name for names in feature_lists for name in names or ())) or None


def _list_model_names(study: Study) -> list[str]:
    return [name for _, names in study.list_column_options() for name in names]


def _list_option_names(study: Study, option: str) -> list[str]:
    """Return the columns that any model names under `option`."""
    return [
        name for key, names in study.list_column_options() if key[-1] == option for name in names
    ]


def _list_reserved_names(study: Study) -> list[str]:
    """Return the columns that have another role than that of a feature."""
    names = (study.target, study.split.column, study.split.group, study.data.id, study.weight)
    option_names = [*_list_option_names(study, "exposure"), *study.prediction_columns]
    return [*(name for name in names if name is not None), *option_names]


def _list_required_names(study: Study) -> list[str]:
    return [*_list_model_names(study), *_list_reserved_names(study)]


def _list_numeric_names(study: Study) -> list[str]:
    """Return the columns that are read as their codes even if they have value labels."""
    names = [
        study.target if study.task == "regression" else None,
        study.split.column if study.split.test_from is not None else None,
        study.weight,
    ]
    return [name for name in names if name is not None]


def _list_label_names(study: Study) -> list[str]:
    """Return the columns that are categories even if they hold numbers."""
    names = [
        *study.data.categorical,
        *_list_option_names(study, "by"),
        study.target if study.task == "classification" else None,
        study.split.column if study.split.test is not None else None,
        study.split.group,
        study.data.id,
    ]
    return [name for name in names if name is not None]


def _find_distinct_columns(reader: TableReader, names: list[str]) -> dict[int, str]:
    """Return `names` by column index. Two spellings of one name are an error."""
    names_by_index: dict[int, str] = {}
    for name in names:
        if (other := names_by_index.setdefault(reader.find_column(name), name)) != name:
            raise StudyError(
                f"{reader.description}: '{other}' and '{name}' are one column. Use one name."
            )
    return names_by_index


def _describe_column(state: _ColumnState, missing_count: int) -> list[str]:
    name, notes = state.schema.name, []
    if pairs := [f"'{label}' as '{level}'" for label, level in state.merged_labels.items()]:
        extra_count = len(pairs) - MAX_LISTED_ITEMS
        ending = f", and {extra_count} more spellings." if extra_count > 0 else "."
        listed = ", ".join(pairs[:MAX_LISTED_ITEMS])
        notes.append(f"In '{name}', these were read as one level: {listed}{ending}")
    if state.schema.type in UNIT_NOTES and state.schema.source is None:
        notes.append(UNIT_NOTES[state.schema.type].format(name))
    if missing_count:
        notes.append(f"'{name}' is missing in {missing_count:,} of {len(state.values):,} rows.")
    return notes


def _format_items(items: Collection[str]) -> str:
    quoted = [f"'{item}'" for item in items]
    return ", ".join(quoted[:MAX_LISTED_ITEMS]) + (", …" if len(quoted) > MAX_LISTED_ITEMS else "")
