"""The rules that give a claim its verdict, and the record of what an agent does."""

import numpy as np
import pytest

import seqbayes
from seqbayes.reports.reproduction import real_data, strings
from seqbayes.reports.reproduction.agent_tests import watch
from seqbayes.reports.reproduction.claims import Estimate, at_least, correlation, exact, positive


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (exact("", "", [0.288], [0.2877]), "reproduced"),
        (exact("", "", [0.288, 1], [0.2877, 1.002]), "not reproduced"),
        (positive("", "", Estimate(0.2, 0.1)), "reproduced"),
        (positive("", "", Estimate(0.19, 0.1)), "same direction"),
        (positive("", "", Estimate(-0.01, 0.1)), "not reproduced"),
        (positive("", "", Estimate.of([1.0, 2.0] + [np.nan] * 50)), "cannot be tested"),
        (correlation("", "", -0.63, -0.66), "reproduced"),
        (correlation("", "", -0.63, -0.78), "same direction"),
        (correlation("", "", -0.02, 0.83), "not reproduced"),
        (at_least("", "", [0.485, 0.591], [0.1, 0.49]), "reproduced"),
        (at_least("", "", [0.485, 0.591], [0.1, 0.48]), "not reproduced"),
    ],
)
def test_verdicts_follow_their_rules(claim, verdict):
    assert claim.verdict == verdict


def test_the_record_agrees_with_the_simulator():
    record, table = watch(seqbayes.load_policy(), "cho-lewis", 4000), seqbayes.simulate_responses(trials=4000)
    reward = 1 - table["arrival_steps"].fillna(100) / 100 - table["wrong_looks"]
    assert len(record) == 4000
    assert record["reward"].mean() == pytest.approx(reward.mean(), abs=0.025)
    assert record["onset"].mean() == pytest.approx(table["onset_steps"].mean(), rel=0.06)
    assert set(record.query("context == 'b'")["target"]) == {"f", "g"}


def test_simulated_data_never_count_for_a_claim_about_people():
    claims = strings.chapter().claims
    simulated = [claim.verdict for claim in claims if "simulated" in claim.ours]
    assert simulated == ["cannot be tested"] * 5
    assert "reproduced" not in [claim.verdict for claim in claims if claim.claim.startswith("Table 2")]


def test_nothing_is_computed_for_a_bad_folder(tmp_path):
    with pytest.raises(seqbayes.InputError, match="none of the data sets"):
        real_data.find(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(seqbayes.InputError, match="--overwrite"):
        seqbayes.reproduce(tmp_path, quick=True)
