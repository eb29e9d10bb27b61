"""All rows of pokemon.csv, read by the same reader as a study's table."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fitstudy.study.schema import Study
lazy from fitstudy.tables.dataset_builder import load_dataset

STATS = ("total", "hp", "attack", "defense", "sp_attack", "sp_defense", "speed")
FIRST_TEST_NUMBER = 400


class PokemonDataset(NamedTuple):
    """The stats and the first type of each Pokémon, with the lecture's train/test split."""

    stats: np.ndarray  # shape (row_count, len(STATS))
    type_codes: np.ndarray  # indices into `type_names`
    type_names: tuple[str, ...]
    is_test: np.ndarray


def build_pokedex_study(path: Path) -> Study:
    """Return a study without models that names every column that the lessons read from `path`."""
    return Study.model_validate(
        {
            "name": "pokedex",
            "title": "Pokédex",
            "data": {"path": str(path)},
            "task": "classification",
            "target": "type1",
            "features": STATS,
            "split": {"column": "number", "test_from": FIRST_TEST_NUMBER},
            "metric": "accuracy",
            "models": {},
        }
    )


def load_pokemon(path: Path) -> PokemonDataset:
    """Read the Pokémon table at `path`, without the rows that lack a stat."""
    dataset = load_dataset(build_pokedex_study(path))
    indices = {column.name: index for index, column in enumerate(dataset.columns)}
    stats = np.column_stack([dataset.values[indices[name]] for name in STATS])
    is_complete = ~np.isnan(stats).any(axis=1)
    return PokemonDataset(
        stats[is_complete],
        dataset.values[indices["type1"]][is_complete].astype(np.int64),
        dataset.columns[indices["type1"]].levels or (),
        dataset.is_test[is_complete],
    )
