"""Parse a YAML file into lists, dictionaries and strings, and record the line of each value.

Scalars stay strings, so that a class named `No` or `007` keeps its spelling. The parser consumes
events instead of using a PyYAML loader, so the limits apply before any alias is expanded.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from fitstudy.errors import StudyError
from fitstudy.study.validation import KeyPath, Violation

MAX_BYTES = 10_000_000  # the study of an archive lists every feature of a wide table
MAX_DEPTH = 16
MAX_VALUES = 500_000  # an alias counts as all the values that it expands to
MAX_REPORTED_VIOLATIONS = 20

MERGE_KEY = "<<"
NULL_SPELLINGS = ("null", "Null", "NULL", "~")
# These keys hold cell values of the table, so `null` is text there.
CELL_VALUE_KEYS = (("data", "where"), ("data", "exclude"), ("data", "missing"), ("split", "test"))


class YamlDocument:
    """A parsed study file. `path` is read unless `source` gives its bytes.

    Attributes
    ----------
    content : dict
        The top-level mapping. Merge keys are resolved, and keys whose value is null are removed.
    """

    def __init__(self, path: Path, source: bytes | None = None) -> None:
        self.path = path
        self._line_numbers: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}  # name -> (value, value count)
        self._value_count = 0
        self.content = self._parse_document(self._read_source() if source is None else source)

    def build_error(self, violations: Iterable[Violation]) -> StudyError:
        """Return an error with one line for each of `violations`, in the order of the file."""
        ordered = sorted(dict.fromkeys(violations), key=lambda each: self._find_line(each[0]))
        lines = [self._format_violation(*each) for each in ordered[:MAX_REPORTED_VIOLATIONS]]
        if omitted_count := len(ordered) - len(lines):
            lines.append(f"{self.path}: {omitted_count:,} more errors.")
        return StudyError("\n".join(lines))

    def _build_syntax_error(self, key_path: KeyPath, message: str) -> StudyError:
        return self.build_error([(key_path, message)])

    def _find_line(self, key_path: KeyPath) -> int:
        """Return the line of `key_path` or of its closest ancestor in the file; 0 if none is."""
        while key_path and key_path not in self._line_numbers:
            key_path = key_path[:-1]
        return self._line_numbers[key_path] if key_path else 0

    def _format_violation(self, key_path: KeyPath, message: str) -> str:
        line_number = self._find_line(key_path)
        location = f"{self.path}, line {line_number}" if line_number else str(self.path)
        keys = ".".join(key for key in key_path if isinstance(key, str))
        return ": ".join(filter(None, [location, keys, message]))

    def _read_source(self) -> bytes:
        try:
            with self.path.open("rb") as stream:
                source = stream.read(MAX_BYTES + 1)
        except OSError as error:
            message = f"{error.strerror}. Check the study's name."
            raise self._build_syntax_error((), message) from None
        if len(source) > MAX_BYTES:
            message = f"larger than {MAX_BYTES:,} bytes. Shorten its lists."
            raise self._build_syntax_error((), message)
        return source

    def _parse_document(self, source: bytes) -> dict[str, Any]:
        events = yaml.parse(source, Loader=yaml.CBaseLoader)
        try:
            roots = [
                self._parse_value(next(events), events, ())
                for event in events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            raise StudyError(
                f"{self.path}, line {mark.line + 1 if mark else 1}: {error.problem}. Check the "
                "brackets and indentation (spaces, no tabs), and quote text that has a colon."
            ) from None
        except yaml.YAMLError:
            raise self._build_syntax_error(
                (), "this is not UTF-8 text. Save it as UTF-8."
            ) from None
        if len(roots) != 1 or not isinstance(roots[0], dict):
            message = "expected one study, with the keys data, target and models."
            raise self._build_syntax_error((), message)
        return roots[0]

    def _parse_value(self, event: Any, events: Iterator[Any], key_path: KeyPath) -> Any:
        self._line_numbers.setdefault(key_path, event.start_mark.line + 1)
        if len(key_path) > MAX_DEPTH:
            message = f"nested more than {MAX_DEPTH} deep. Check the brackets."
            raise self._build_syntax_error(key_path[:2], message)
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(str(event.anchor), key_path)
        if event.tag:
            message = f"the tag {event.tag} has no meaning. Quote it if it is text."
            raise self._build_syntax_error(key_path, message)
        initial_count = self._value_count
        self._count_values(1, key_path)
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self._parse_mapping(events, key_path)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self._parse_value(item, events, (*key_path, len(value))))
        else:
            value = self._parse_scalar(event, key_path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._value_count - initial_count
        return value

    def _resolve_alias(self, anchor: str, key_path: KeyPath) -> Any:
        if anchor not in self._anchors:
            message = f"*{anchor} has no anchor. Quote it if it is text."
            raise self._build_syntax_error(key_path, message)
        value, value_count = self._anchors[anchor]
        self._count_values(value_count, key_path)
        return value

    def _parse_scalar(self, event: Any, key_path: KeyPath) -> str | None:
        if event.style or not key_path:
            return event.value
        if not event.value:
            message = "the value is missing. Give one, or remove the key."
            if ":" in str(key_path[-1]):
                message = "put a space after the colon."
            raise self._build_syntax_error(key_path, message)
        is_text = isinstance(key_path[-1], int) or key_path[:2] in CELL_VALUE_KEYS
        if key_path[0] == "models" and "params" in key_path[2:-1]:  # it means None, not a default
            is_text = True
        if key_path in CELL_VALUE_KEYS[:2]:  # the whole filter, as in `where: null`
            is_text = False
        return None if event.value in NULL_SPELLINGS and not is_text else event.value

    def _parse_mapping(self, events: Iterator[Any], key_path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                message = "a key must be plain text. Put it in quotes."
                raise self._build_syntax_error(key_path, message)
            value_path = (*key_path, key.value)
            previous_line = self._line_numbers.get(value_path)
            self._line_numbers[value_path] = key.start_mark.line + 1 if key.start_mark else 1
            if key.value in mapping:
                message = f"already given on line {previous_line}. Keep one of them."
                raise self._build_syntax_error(value_path, message)
            value = self._parse_value(next(events), events, value_path)
            if key.value == MERGE_KEY and not key.style:
                merged |= self._merge_mappings(value, value_path)
            else:
                mapping[key.value] = value
        return {key: value for key, value in (merged | mapping).items() if value is not None}

    def _merge_mappings(self, value: Any, key_path: KeyPath) -> dict[str, Any]:
        """Combine the value of a merge key. In a list of mappings, earlier ones take precedence."""
        merged: dict[str, Any] = {}
        for mapping in value if isinstance(value, list) else [value]:
            if not isinstance(mapping, dict):
                message = "expected an alias of keys with values, such as *defaults."
                raise self._build_syntax_error(key_path, message)
            merged |= {key: item for key, item in mapping.items() if key not in merged}
        return merged

    def _count_values(self, value_count: int, key_path: KeyPath) -> None:
        self._value_count += value_count
        if self._value_count > MAX_VALUES:
            message = f"more than {MAX_VALUES:,} values, counting aliases. Shorten the lists."
            raise self._build_syntax_error(key_path, message)
