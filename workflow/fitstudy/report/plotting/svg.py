"""Serialize a figure as SVG with the same bytes on every machine."""

import io
import re

from matplotlib.figure import Figure

from fitstudy.report.plotting.figure import use_style

_EMPTY_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_TAG = re.compile(r"\s*(<[^>]+>)")
_HASHED_ID = re.compile(r"\b(?:[hmp]|C[0-9a-f]+_[0-9a-f]+_)[0-9a-f]{10}\b")
_UNROUNDED_NUMBER = re.compile(r"-?\d+\.\d{3,}|-0(?![.\d])")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


@use_style()
def render_svg(figure: Figure) -> str:
    """Return `figure` as an SVG document without metadata.

    The last bits of a coordinate depend on the processor, through libm and BLAS. So coordinates are
    rounded to 0.01 points, and ids, which matplotlib hashes from coordinates, are renumbered.
    """
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata=_EMPTY_METADATA)
    document = stream.getvalue()
    document = document[document.index("<svg") :].rstrip()
    ids: dict[str, str] = {}
    # Labels lie between the tags, with their angle brackets escaped, so they are not modified.
    document = _TAG.sub(lambda match: _normalize_tag(match[1], ids), document)
    return _INVALID_XML_CHARACTER.sub("\ufffd", document) + "\n"


def _normalize_tag(tag: str, ids: dict[str, str]) -> str:
    """Round the numbers in `tag`, and replace hashed ids by the sequential ones in `ids`."""
    tag = _HASHED_ID.sub(lambda match: ids.setdefault(match[0], f"i{len(ids)}"), tag)
    tag = _UNROUNDED_NUMBER.sub(lambda match: _round_number(match[0]), tag)
    return " ".join(tag.split())


def _round_number(text: str) -> str:
    return f"{float(text):z.2f}".rstrip("0").rstrip(".")
