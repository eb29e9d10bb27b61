"""A table of formatted text, and its Markdown and LaTeX forms. macros.html has the HTML form."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Literal, NamedTuple

# An underscore inside a word, or a period, is markup nowhere. A backslash stops an autolink at ":".
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~^$#@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)")
_LATEX_REPLACEMENTS = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After a line break, LaTeX would read "[" or "*" as an argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
        "±": r"$\pm$",
        "∞": r"$\infty$",
    }
)
_LATEX_LIGATURE = re.compile(r"([-',])(?=\1)")
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LATEX_HEADER = "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,graphicx}.\n"
_LATEX_LINES_PER_FLOAT = 40  # a float cannot continue on the next page


class Cell(NamedTuple):
    """A value, with a `detail` such as its interval. With a `tone`, HTML shows it as a badge."""

    text: str
    detail: str = ""
    tone: Literal["good", "bad", "plain"] | None = None


class TextTable(NamedTuple):
    """A table in plain text. Its first column is left-aligned, and the others are right-aligned."""

    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def render_markdown(tables: Iterable[TextTable]) -> str:
    """Return `tables` as GitHub-flavored Markdown, each below its caption."""
    return "\n".join(map(_render_markdown_table, tables))


def render_latex(tables: Iterable[TextTable]) -> str:
    """Return `tables` as LaTeX floats, for `\\input`."""
    parts = (part for table in tables for part in _split_into_floats(table))
    return _LATEX_HEADER + "\n".join(map(_render_latex_table, parts))


def escape_markdown(text: str) -> str:
    """Return one line that Markdown renders as `text`."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", collapse_whitespace(text))


def escape_latex(text: str) -> str:
    """Return one line that LaTeX typesets as `text`."""
    parts = _LATEX_LIGATURE.sub("\\1\n", collapse_whitespace(text))
    escaped = parts.translate(_LATEX_REPLACEMENTS).replace("\n", "{}")
    return _SUPERSCRIPTS.sub(_convert_superscript, escaped)


def collapse_whitespace(text: str) -> str:
    """Replace each run of whitespace and control characters in `text` by one space."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def _convert_superscript(match: re.Match[str]) -> str:
    digits = unicodedata.normalize("NFKC", match[0]).translate(_LATEX_REPLACEMENTS)
    return f"\\textsuperscript{{{digits}}}"


def _render_markdown_table(table: TextTable) -> str:
    texts = (
        [f"{cell.text} ({cell.detail})" if cell.detail else cell.text for cell in row]
        for row in table.rows
    )
    headings, *rows = (list(map(escape_markdown, row)) for row in (table.headings, *texts))
    alignments = [":--"] + ["--:"] * (len(headings) - 1)
    caption = f"**{escape_markdown(table.title)}.** {escape_markdown(table.note)}"
    lines = (f"| {' | '.join(row)} |" for row in (headings, alignments, *rows))
    return "\n".join([caption.rstrip(), "", *lines, ""])


def _split_into_floats(table: TextTable) -> Iterator[TextTable]:
    line_count = 1 + any(cell.detail for row in table.rows for cell in row)
    continuation = table._replace(title=f"{table.title}, continued", note="")
    for index, rows in enumerate(
        batched(table.rows, _LATEX_LINES_PER_FLOAT // line_count, strict=False)
    ):
        yield (continuation if index else table)._replace(rows=rows)


def _render_latex_table(table: TextTable) -> str:
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        f"\\caption{{{escape_latex(f'{table.title}. {table.note}')}}}",
        r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        f"\\begin{{tabular}}{{p{{0.3\\linewidth}}{'r' * (len(table.headings) - 1)}}}",
        r"\toprule",
        _render_latex_row([Cell(heading) for heading in table.headings]),
        r"\midrule",
        *map(_render_latex_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _render_latex_row(row: Sequence[Cell]) -> str:
    """Set each detail below its value, so that the table fits the width of a page."""
    (heading, description), *cells = ((escape_latex(c.text), escape_latex(c.detail)) for c in row)
    columns = [f"\\raggedright {heading}" + (f" ({description})" if description else "")]
    columns += [
        f"\\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\\\({detail})\\end{{tabular}}"
        if detail
        else text
        for text, detail in cells
    ]
    return " & ".join(columns) + r" \\"
