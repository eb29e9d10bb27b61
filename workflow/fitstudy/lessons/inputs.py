"""The inputs of the lessons: the stored results of the bundled studies, and the Pokémon table."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fitstudy.errors import StudyError
from fitstudy.evaluation.results import Evaluation, FitSummary
from fitstudy.evaluation.serialization import load_evaluation, load_fit_summaries, load_split
from fitstudy.lessons.common.pokemon_dataset import PokemonDataset, load_pokemon
from fitstudy.model_selection.context import StudyContext
from fitstudy.models.model import Model
from fitstudy.models.serialization import load_models
from fitstudy.paths import StudyPaths
from fitstudy.study.schema import Study
from fitstudy.tables.serialization import load_report, load_table


@dataclass(frozen=True)
class LessonInputs:
    """Access to every file that the lessons of one chapter read.

    Parameters
    ----------
    studies : mapping of str to Study
        The chapter's studies by name, without those whose data file has not been fetched.
    result_directories : mapping of str to Path
        The directory with the results of each of `studies`.
    pokemon_path : Path, optional
        The path of pokemon.csv, for a chapter that reads it.
    """

    studies: Mapping[str, Study]
    result_directories: Mapping[str, Path]
    pokemon_path: Path | None = None

    def load_context(self, study_name: str) -> StudyContext:
        """Return the study with its stored table and train/test split."""
        paths = self._get_paths(study_name)
        return StudyContext(
            self.studies[study_name],
            load_table(paths.table, paths.table_metadata),
            load_report(paths.table_metadata).features,
            load_split(paths.split),
        )

    def load_evaluation(self, study_name: str) -> Evaluation:
        """Return the scores, comparisons and diagnostics of the study."""
        return load_evaluation(self._get_paths(study_name).evaluation)

    def load_fit_summaries(self, study_name: str) -> dict[str, FitSummary]:
        """Return the summary of each fit on the training rows, by label."""
        return load_fit_summaries(self._get_paths(study_name).fits).fits

    def load_models(self, study_name: str) -> Mapping[str, Model]:
        """Return the models fitted on the training rows, by label."""
        return load_models(self._get_paths(study_name).models)

    def load_pokemon(self) -> PokemonDataset:
        """Return the rows of the table at `pokemon_path`."""
        if self.pokemon_path is None:
            raise ValueError("pokemon_path is None. Add POKEMON_PATH to the chapter's files.")
        return load_pokemon(self.pokemon_path)

    def _get_paths(self, study_name: str) -> StudyPaths:
        if study_name not in self.result_directories:
            raise StudyError(f"The study {study_name} has no results. Run `fitstudy fetch`.")
        return StudyPaths(self.result_directories[study_name])
