import re

import numpy as np
import pytest

from seqbayes.data.errors import InputError
from seqbayes.inference.summary import summary
from seqbayes.reports import common
from seqbayes.reports.page import format_cell
from seqbayes.reports.report import report

from ..synthetic import DRAWS, synthetic_fit


def test_users_text_stays_text_and_the_page_loads_nothing(tmp_path):
    name = r"<b>$\nope^$"
    wide = np.random.default_rng(0).standard_cauchy((2, 500))
    fit = synthetic_fit(participants=[name, "a[1]"], notes=[name], posterior={name: (DRAWS, wide)})
    page = report(fit, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert page.count(r"&lt;b&gt;$\nope^$") == 3
    assert "<td>a[1]</td>" in page
    assert set(re.findall(r'(?:src|href)="(#|data:|.)', page)) == {"#", "data:"}


@pytest.mark.filterwarnings("ignore:invalid value")
def test_doubts_are_shown_beside_the_numbers(tmp_path):
    apart = np.random.default_rng(0).normal([[0], [2]], 1, (2, 500))
    stuck = np.ones((2, 500))
    fit = synthetic_fit(
        posterior={"step_ms": (DRAWS, apart), "stuck": (DRAWS, stuck), "lost": (DRAWS, stuck * np.inf)}
    )
    (table,) = common.parameters(summary(fit)).blocks
    assert table.frame.set_index("Parameter")["Note"].to_dict() == {
        "kappa": "",
        "eta_rand": "mostly its prior",
        **dict.fromkeys(["step_ms", "stuck", "lost"], "not converged"),
        "error_cost": "fixed",
    }
    assert "do not report these numbers" in report(fit, tmp_path).read_text(encoding="utf-8")


def test_a_report_replaces_a_report_but_no_other_page(tmp_path):
    path = report(synthetic_fit(), tmp_path / "page.html")
    assert report(synthetic_fit(), path) == path
    path.write_text("mine")
    with pytest.raises(InputError, match="is not a report"):
        report(synthetic_fit(), path)


def test_an_approximate_fit_shows_no_r_hat(tmp_path):
    page = report(synthetic_fit(method="laplace", pareto_k=0.9), tmp_path).read_text(encoding="utf-8")
    assert "approximate (Laplace)" in page
    assert ">R-hat<" not in page


def test_a_large_study_gives_a_small_page_that_lists_everyone(tmp_path):
    rng, people = np.random.default_rng(0), [f"p{number}" for number in range(200)]
    values = {
        f"x{n}_participant": ((*DRAWS, "participant"), rng.normal(size=(2, 200, 200))) for n in range(14)
    }
    path = report(synthetic_fit(participants=people, draws=200, posterior=values), tmp_path)
    assert path.stat().st_size < 2e6
    assert re.findall(r"<td>(p\d+)</td>", path.read_text(encoding="utf-8")) == people


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.5, "0.500"), (-99.99, "-100"), (46400, "46,400"), (np.nan, ""), (np.True_, "yes"), ("007", "007")],
)
def test_cells(value, text):
    assert format_cell(value) == text
