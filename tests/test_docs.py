"""The manual's examples run, or for those that take minutes, name only options that exist."""

import ast
import inspect
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import seqbayes
from seqbayes.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SLOW = ("fit", "recover", "power", "train", "compare", "report", "endorse", "reproduce")


def examples(page):
    """Python blocks as text, and commands as their words and the file that takes their output."""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        for line in code.replace("\\\n", " ").splitlines():
            if line.removeprefix("$ ").startswith("seqbayes "):
                command, _, file = line.removeprefix("$ ").partition(" > ")
                yield shlex.split(command, comments=True)[1:], file


def run(example, names):
    if isinstance(example, str):
        exec(example, names)
    else:
        with open(example[1] or "output", "w", encoding="utf-8") as file, redirect_stdout(file):
            main(example[0])


@pytest.mark.parametrize(
    ("kind", "claim"), [("responses", "weight on the grammar was 0."), ("judgements", "log odds by -")]
)
def test_a_tutorial_runs_to_its_paragraph(kind, claim, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(f"tutorial-{kind}.md"):
        run(example, names)
    paragraph = capsys.readouterr().out
    assert claim in paragraph and "The sampler converged" in paragraph
    assert "Prior checks" in Path("fit/report.html").read_text("utf-8")
    assert {"prior_predictive", "log_prior"} <= set(names["fit"].children)


@pytest.mark.parametrize("page", ["measures.md", "grammars.md", "policies.md", "planning.md"])
def test_cheap_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("test.csv").write_text("string\nMSV\nVXV\n")
    Path("training.csv").write_text("string\nMSSV\nMSVRV\n")
    cheap, names = [each for each in examples(page) if each[0][0] not in SLOW], {}
    assert cheap
    for example in cheap:
        run(example, names)


@pytest.mark.parametrize("page", PAGES)
def test_every_example_names_real_options_and_every_link_leads_somewhere(page):
    for example in examples(page):
        if not isinstance(example, str):
            command, *_ = app.parse_args(example[0], exit_on_error=False)
            assert command.__module__.startswith("seqbayes")
            continue
        for call in ast.walk(ast.parse(example)):
            if isinstance(call, ast.Call) and re.fullmatch(r"seqbayes\.\w+", ast.unparse(call.func)):
                signature = inspect.signature(getattr(seqbayes, call.func.attr))
                signature.bind(*call.args, **{each.arg: each.value for each in call.keywords})
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_lists_every_public_name():
    text = PAGES["commands.md"].read_text("utf-8")
    assert [name for name in seqbayes.__all__ if f"`{name}`" not in text] == []
