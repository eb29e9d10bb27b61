"""A study of a DataFrame: its definition from keywords, its dataset, and its saved form."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import yaml

from fitstudy.api.frames import build_frame_columns, require_frame
from fitstudy.api.keywords import STUDY_NAME, Content, convert_keywords, format_yaml, parse_study
from fitstudy.errors import StudyError
from fitstudy.paths import get_study_file
from fitstudy.study.json_schema import SCHEMA_COMMENT, write_schema_file
from fitstudy.study.loader import find_study_name_error
from fitstudy.study.parameter_grid import BASELINE
from fitstudy.study.schema import Study
from fitstudy.study_generator import MAX_INTEGER_CLASSES, generate_study
from fitstudy.study_generator.sections import StudySection
from fitstudy.tables.dataset_builder import DatasetBuilder, LoadedDataset
from fitstudy.tables.raw_column import find_present_columns
from fitstudy.tables.readers.dataframe import DataFrameReader, FrameColumns
from fitstudy.tables.value_parsing import is_number

DATA_DIRECTORY = Path("data")
# These stand for data.path and split.test_path in messages and in the report.
TRAINING_DESCRIPTION = "the DataFrame"
TEST_DESCRIPTION = "the test DataFrame"
TASK_DEPENDENT_KEYS = ("metric", "positive", "decision_threshold")
GENERATED_KEYS = ("task", "positive", "metric", "models")


@dataclass(frozen=True)
class FrameStudy:
    """A study whose tables are in memory.

    Attributes
    ----------
    content
        The content of its study file, with descriptions in place of paths.
    study
        The result of parsing `content`.
    columns, test_columns
        Copies of the DataFrame, and of that in `split.test_path` if there is one.
    notes
        The reasons for the keys that were chosen from the data.
    """

    content: Content
    study: Study
    columns: FrameColumns
    test_columns: FrameColumns | None
    notes: list[str]

    def load_dataset(self) -> LoadedDataset:
        """Return what `tables.dataset_builder.load_dataset` returns for the saved study."""
        builder = DatasetBuilder(self.study, DataFrameReader(self.columns, self.study.data))
        if self.test_columns is not None:
            builder.append_test_rows(DataFrameReader(self.test_columns, self.study.data))
        return builder.build_dataset()

    def save_files(self, directory: Path, name: str) -> Path:
        """Write the study file and its tables below `directory`, all or none. Return the first."""
        if message := find_study_name_error(name):
            raise StudyError(f"name={name!r}: {message}")
        table_path = DATA_DIRECTORY / f"{name}.parquet"
        content = _update_section(self.content, "data", {"path": table_path.as_posix()})
        writers: dict[Path, Callable[[BinaryIO], object]] = {table_path: self.columns.write_parquet}
        if self.test_columns is not None:
            test_path = table_path.with_suffix(".test.parquet")
            content = _update_section(content, "split", {"test_path": test_path.as_posix()})
            writers[test_path] = self.test_columns.write_parquet
        text = SCHEMA_COMMENT + StudySection(format_yaml(content), self.notes).format_yaml()
        writers[get_study_file(name)] = lambda stream: stream.write(text.encode())
        for path in writers:
            if (directory / path).exists(follow_symlinks=False):
                raise FileExistsError(f"{directory / path} already exists. Choose another name.")
        with ExitStack() as rollback:
            for path, write_content in writers.items():
                (directory / path).parent.mkdir(parents=True, exist_ok=True)
                # Mode "x" also protects a file that was created after the check.
                with (directory / path).open("xb") as stream:
                    rollback.callback((directory / path).unlink)
                    write_content(stream)
            write_schema_file(directory)
            rollback.pop_all()
        return directory / get_study_file(name)


def define_study(frame: pd.DataFrame, keywords: Mapping[str, Any]) -> FrameStudy:
    """Return the study of `frame` with the keys in `keywords`; see `run_study`."""
    test_frame, split = None, keywords.get("split")
    if isinstance(split, Mapping) and split.get("test_path") is not None:
        test_frame = require_frame("split.test_path", split["test_path"])
        keywords = {**keywords, "split": {**split, "test_path": TEST_DESCRIPTION}}
    content = convert_keywords(keywords)
    content = {"title": f"Predicting {content.get('target')}", "data": None} | content
    content = _update_section(content, "data", {"path": TRAINING_DESCRIPTION})
    notes: list[str] = []
    if "models" not in content:
        content, notes = _add_generated_keys(content, frame)
    level_names = _list_named_columns(parse_study(_drop_null_options(content)))
    columns = _copy_columns(frame, TRAINING_DESCRIPTION, level_names)
    test_columns = None
    if test_frame is not None:
        test_columns = _copy_columns(test_frame, TEST_DESCRIPTION, level_names)
    content = _drop_null_options(_add_verbatim_columns(content, columns))
    return FrameStudy(content, parse_study(content), columns, test_columns, notes)


def _copy_columns(frame: pd.DataFrame, description: str, level_names: list[str]) -> FrameColumns:
    """Return a copy of `frame` that later changes do not affect, and that Parquet can store."""
    columns = build_frame_columns(frame.copy(), description, level_names)
    _require_valid_shape(columns)
    return columns


def _require_valid_shape(columns: FrameColumns) -> None:
    if columns.frame.empty:
        raise StudyError(f"{columns.description} is empty: its shape is {columns.frame.shape}.")
    for name, count in Counter(columns.header).items():
        if count > 1:
            raise StudyError(
                f"{columns.description} has {count} columns named '{name}'. Rename all but one."
            )


def _list_named_columns(study: Study) -> list[str]:
    """Return the columns to which `study` gives a role. Only these can be levels of the index."""
    names = [name for _, names in study.list_column_options() for name in names]
    return [*names, study.target, *_list_reserved_columns(study)]


def _list_reserved_columns(study: Study) -> list[str]:
    names = (study.data.id, study.weight, study.split.column, study.split.group)
    return [name for name in names if name is not None]


def _add_verbatim_columns(content: Content, columns: FrameColumns) -> Content:
    """List the text and categorical columns under `data.verbatim`, unless the key is given."""
    if content["data"].get("verbatim") is not None:
        return content
    target = str(content.get("target")).casefold()
    names = [
        name
        for index, name in enumerate(columns.column_names)
        # A target with numeric categories is not listed, so that its predictions are numbers too.
        if columns.holds_text(index)
        or (columns.is_categorical(index) and name.casefold() != target)
    ]
    return _update_section(content, "data", {"verbatim": names or None})


def _add_generated_keys(content: Content, frame: pd.DataFrame) -> tuple[Content, list[str]]:
    """Return `content` with the choices of `fitstudy new` for its absent keys, and the reasons."""
    columns = build_frame_columns(frame, TRAINING_DESCRIPTION)
    _require_valid_shape(columns)
    # The keys that do not depend on the models are validated first.
    placeholder = {"task": "regression", **_add_verbatim_columns(content, columns)}
    placeholder = {key: placeholder[key] for key in placeholder if key not in TASK_DEPENDENT_KEYS}
    stated = parse_study(
        _drop_null_options(placeholder | {"models": {BASELINE: {"kind": BASELINE}}})
    )
    reader = DataFrameReader(columns, stated.data)
    target_index = reader.find_column(stated.target)
    reserved_indices = {*map(reader.find_column, _list_reserved_columns(stated))}
    reserved_indices |= {*range(frame.shape[1], len(columns.header))}
    reserved_indices -= {target_index, *find_present_columns(reader, stated.features or ())}
    task = stated.task if "task" in content else None
    if task is None and columns.is_categorical(target_index):
        task = "classification"
    elif task is None and columns.holds_text(target_index):
        _reject_numerals(columns, target_index)
    generated = generate_study(
        STUDY_NAME,
        stated.data,
        reader.column_names[target_index],
        task,
        stated.features or (),
        [reader.column_names[index] for index in sorted(reserved_indices)],
        open_reader=lambda _, options: nullcontext(DataFrameReader(columns, options)),
    )
    choices = yaml.safe_load(generated.text)

    data, split = content["data"], content.get("split", {})
    split = {"test_fraction": 0} if split == "none" else split
    stated_keys = {*(f"data.{key}" for key in data), *(f"split.{key}" for key in split)}
    notes = [
        note
        for key in generated.reasons
        if key not in stated_keys
        for note in generated.reasons[key]
    ]
    data = {key: choices["data"].get(key) for key in ("path", "id", "missing")} | data
    split = {"group": choices["split"].get("group"), **split}
    content = content | {"data": data, "split": split}
    return content | {key: content.get(key, choices.get(key)) for key in GENERATED_KEYS}, notes


def _reject_numerals(columns: FrameColumns, target_index: int) -> None:
    """Raise if a target of text, which implies classification, is probably a measurement."""
    labels = columns.frame.iloc[:, target_index].dropna().unique()
    numeral_count = sum(is_number(str(label).strip()) for label in labels)
    if numeral_count > max(MAX_INTEGER_CLASSES, len(labels) / 2):
        raise StudyError(
            f"The target '{columns.header[target_index]}' is text, with {numeral_count:,} "
            "different numerals. Convert it with pandas.to_numeric, or pass task='classification'."
        )


def _update_section(content: Content, key: str, options: Mapping[str, Any]) -> Content:
    return content | {key: {**content[key], **options}}


def _drop_null_options(content: Content) -> Content:
    """Remove the keys, and the options of `data` and `split`, whose value is None."""
    sections = {
        key: {option: value for option, value in section.items() if value is not None} or None
        for key in ("data", "split")
        if isinstance(section := content.get(key), dict)
    }
    return {key: value for key, value in (content | sections).items() if value is not None}
