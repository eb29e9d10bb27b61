"""The base class and field types that the sections of a study file share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


def wrap_scalar(value: Any) -> Any:
    """Return `[value]` for a string, so that a list of one item needs no brackets."""
    return [value] if isinstance(value, str) else value


def _require_items(values: tuple[str, ...]) -> tuple[str, ...]:
    if not values:
        raise ValueError("the list is empty. Give a value, or remove the key.")
    return values


type Strings = Annotated[tuple[str, ...], BeforeValidator(wrap_scalar)]
type NonEmptyStrings = Annotated[Strings, AfterValidator(_require_items)]


class Section(BaseModel):
    """An immutable mapping of a study file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
