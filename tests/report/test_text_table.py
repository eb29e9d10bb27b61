import shutil
import subprocess

import pytest
from markupsafe import Markup
from pypdf import PdfReader

from fitstudy.report.text_table import (
    Cell,
    TextTable,
    escape_latex,
    escape_markdown,
    render_latex,
    render_markdown,
)

USER_TEXTS = [r"\input{x}", "[a](b)", "*a* _b_ `c`", "a|b", "<b>&amp;", "50% #1 $x^2$ ~", "a--b"]
TABLE = TextTable("Title & 100%", "A_note.", ["Term", "x|y"], [[Cell("a_b"), Cell("−1", "0 to 2")]])
USER_TABLE = TABLE._replace(rows=[[Cell(text), Cell(text, text)] for text in USER_TEXTS])


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\x{1}_50% & #$", r"\textbackslash{}x\{1\}\_50\% \& \#\$"),
        ("[a]*\n\nb---c", "{[}a{]}{*} b-{}-{}-c"),
        ("−1.2×10⁻⁹", r"$-$1.2$\times$10\textsuperscript{$-$9}"),
    ],
)
def test_latex_escaping(text, expected):
    assert escape_latex(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("naive_bayes 0.5", "naive_bayes 0.5"),
        ("_a_ *b* |\n<i>", r"\_a\_ \*b\* \| \<i\>"),
        ("![a](b) $x$", r"!\[a\](b) \$x\$"),
    ],
)
def test_markdown_escaping(text, expected):
    assert escape_markdown(text) == expected


def test_markdown_table_has_caption_alignment_and_details():
    assert render_markdown([TABLE]).splitlines() == [
        r"**Title \& 100%.** A_note.",
        "",
        r"| Term | x\|y |",
        "| :-- | --: |",
        "| a_b | −1 (0 to 2) |",
    ]


def test_long_latex_table_is_split_without_losing_rows():
    latex = render_latex([TABLE._replace(rows=TABLE.rows * 45)])
    assert (latex.count(r"\begin{table}"), latex.count(r"a\_b")) == (3, 45)


def test_markdown_renders_user_text_literally():
    command = [require_program("cmark-gfm"), "-e", "table", "-e", "strikethrough", "--unsafe"]
    html = subprocess.check_output(command, input=render_markdown([USER_TABLE]), text=True)
    assert Markup(html).striptags().endswith(" ".join(f"{t} {t} ({t})" for t in USER_TEXTS))


@pytest.mark.slow
def test_latex_typesets_user_text_literally(tmp_path):
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
    body = render_latex([USER_TABLE])
    (tmp_path / "t.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")
    command = [require_program("pdflatex"), "-halt-on-error", "-interaction=batchmode", "t.tex"]
    subprocess.run(command, cwd=tmp_path, check=True)
    text = "".join(PdfReader(tmp_path / "t.pdf").pages[0].extract_text().split())
    assert [each for each in USER_TEXTS if text.count(each.replace(" ", "")) != 3] == []
