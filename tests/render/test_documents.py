"""Results as Markdown and LaTeX."""

import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import whatwins
from tests.made_games import pgn_game, write_pgn
from whatwins.cli.app import make_app
from whatwins.render import latex, markdown
from whatwins.render.document import MOST_ROWS, TextTable
from whatwins.result import Answer

ODD = [
    *("a|b \\| *c* _d_ <b>e</b> [f](g) &amp; ~~h~~", "50% #1 $x^2$ {y} \\input{z} \\", "[1] -- ,, ''", "* x"),
    *("1. e4", "# no", "- no", "---", "> no", "```", "Bjørn · ½ Непо 丁", "x" * 90),
]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def texts_in(text):
    """Of each cell, paragraph and heading."""
    inlines = [token for token in PARSER.parse(text) if token.type == "inline"]
    assert {child.type for token in inlines for child in token.children} <= {
        *("text", "strong_open", "strong_close", "code_inline")
    }
    return ["".join(child.content for child in token.children) for token in inlines]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    return write_pgn(tmp_path_factory.mktemp("documents") / "a_b.pgn", map(pgn_game, range(3)))


@pytest.fixture(scope="module")
def result(games):
    long = pd.DataFrame({"name": (ODD * 10)[:120], "change": range(-60, 60)})
    wide = pd.DataFrame({f"column_{number}": [123_456.0] for number in range(30)})
    answers = [Answer("Who?", ODD[0], ODD[1], sureness="likely", warning="Try `--table long`.")]
    return replace(
        whatwins.summary(games), title=ODD[1], answers=answers, tables={"long": long, "wide": wide}
    )


@pytest.mark.parametrize("text", ODD)
def test_text_stays_text_in_markdown(text):
    table = markdown.table(TextTable([text, "n"], [False, True], [[text, "1"], ["two\nlines", ""]], text))
    assert texts_in(table) == [text, text, "n", text, "1", "two lines", ""]
    for block in (markdown.paragraph(text), markdown.heading(text, 2), markdown.items([text])):
        assert texts_in(block) == [text]
    assert [token.content for token in PARSER.parse(markdown.code(text))] == [f"{text}\n"]


def test_text_stays_text_in_latex():
    assert latex.paragraph("[a] 5% $b_1^2$ #{c} & ~ \\d <|> \"e\"\n\n--f `g 'h'`") == (
        r"{[}a{]} 5\% \$b\_1\textasciicircum{}2\$ \#\{c\} \& \textasciitilde{} \textbackslash{}d "
        r"\textless{}\textbar{}\textgreater{} {\char34}e{\char34} -{}-f "
        r"\texttt{g \textquotesingle{}h\textquotesingle{}}"
    )


def test_a_document_has_the_answers_the_methods_and_says_what_rows_it_lacks(result):
    texts = texts_in(result.to_markdown())
    assert f"Who? {ODD[0]} (likely). {ODD[1]}" in texts
    assert "Warning: Try --table long." in texts
    assert f"Not shown: {120 - MOST_ROWS} more rows. --table long gives them all." in texts
    assert result.methods in texts
    assert result.provenance.command in result.to_markdown()


def test_one_table_has_all_its_rows_and_columns(result):
    assert texts_in(result.to_markdown("long"))[4::2] == list(map(str, range(-60, 60)))
    rows = re.findall(r"& (\S+) \\\\", result.to_latex("long"))
    assert rows[-120:] == [str(number).replace("-", "$-$") for number in range(-60, 60)]
    wide = result.to_latex(table="wide")
    assert wide.count(r"\begin{longtable}") > 1
    assert all(re.search(rf"Column {number}\b", wide) for number in range(30))
    with pytest.raises(whatwins.UsageError, match="long, wide, findings"):
        result.to_latex("short")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(result, tmp_path):
    tables = result.to_latex("long") + result.to_latex("wide") + r"\end{document}"
    (tmp_path / "a.tex").write_text(result.to_latex().replace(r"\end{document}", tables), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-500:]


def printed(*words):
    return CliRunner().invoke(make_app(), list(map(str, words)), catch_exceptions=False).stdout


def test_the_command_line_prints_the_same(games):
    result = whatwins.summary(games)
    assert printed("summary", games, "--format", "latex") == result.to_latex()
    assert printed("summary", games, "--format", "markdown", "--table", "endings") == result.to_markdown(
        "endings"
    )


def test_sql_prints_every_row_or_refuses(games, monkeypatch):
    query = "SELECT 'a|b' AS name, range AS number FROM range(1200)"
    assert texts_in(printed("sql", games, query, "--format", "markdown"))[-2:] == ["a|b", "1199"]
    assert r"a\textbar{}b & 1199 \\" in printed("sql", games, query, "--format", "latex")
    monkeypatch.setattr("whatwins.render.rows.MOST_ROWS_OF_A_DOCUMENT", 1000)
    with pytest.raises(whatwins.DataError, match="over 1,000 rows"):
        printed("sql", games, query, "--format", "latex")
