"""Fits of judgements, from simulated files to their folders."""

import io

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit, logsumexp

from seqbayes.cli import main
from seqbayes.data.errors import InputError
from seqbayes.data.stimuli import locate
from seqbayes.inference import claim, judgements
from seqbayes.inference.compare import compare
from seqbayes.inference.fit import notes_of, table_of
from seqbayes.inference.judgement_prediction import predict_judgements
from seqbayes.inference.judgements import fit_judgements
from seqbayes.inference.store import load_fit
from seqbayes.models.judgement_simulation import simulate_judgements
from seqbayes.models.scores import score
from seqbayes.reports.judgements import sections

RA = "reber-allen"
QUICK = {"chains": 2, "draws": 100, "warmup": 80}
SMALL = simulate_judgements(RA, RA, 4, seed=1)


def quick(data, training=RA, **options):
    return fit_judgements(data, training, **QUICK | options)


def assert_recovers(fit, truth):
    for name, value in truth.items():
        draws = fit["posterior"][name]
        assert abs(draws.mean() - value) < 3.5 * draws.std(), name


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A raw log in which training and test rows share files, fitted from the command line."""
    folder = tmp_path_factory.mktemp("study")
    trials = simulate_judgements(RA, RA, 16, set={"w_forward": -1.5, "w_backward": 0}, seed=2)
    truth = trials.attrs["truth"]
    trials = trials.assign(
        phase="test", age=37, late=((trials["trial"] > 45) | (trials["participant"] == "p16")) * 1
    )
    trials["response"] = trials["response"].map({1: "Yes", 0: "No"}).mask(trials.index == 3)
    trials.loc[trials["participant"] == "p02", "response"] = "Yes"
    training = pd.read_csv(locate(RA, "training")).assign(phase="training")
    (folder / "raw").mkdir()
    for who, rows in trials.groupby("participant"):
        log = pd.concat([training.assign(participant=who), rows]).rename(columns={"string": "STIMULUS"})
        log.to_csv(folder / "raw" / f"{who}.csv", index=False)
    options = "--column string=STIMULUS --training-where phase=training --holdout late --chains 2 --draws 250"
    main(["fit", "judgements", str(folder / "raw"), "--out", str(folder / "fit"), *options.split()])
    return folder / "fit", load_fit(folder / "fit"), truth


def test_a_raw_log_gives_back_its_weights(study):
    folder, fit, truth = study
    assert_recovers(fit, {name: truth[name] for name in ("w_forward", "w_backward", "item_sd")})
    posterior = fit["posterior"]
    assert posterior["intercept_participant"].mean(["chain", "draw"]).idxmax() == "p02"
    assert posterior["w_forward_minus_backward"].equals(posterior["w_forward"] - posterior["w_backward"])
    assert not fit["sample_stats"]["diverging"].any()
    notes = " ".join(notes_of(fit))
    assert "1 row: no answer" in notes
    assert "stays in the fit: p02" in notes
    page = (folder / "report.html").read_text()
    assert "w_forward is negative" in page
    assert "w_backward cannot be told from zero" in page
    assert "w_grammatical" in page


def test_the_folder_opens_with_arviz_and_holds_no_unused_column(study):
    folder, fit, _ = study
    plain = az.from_netcdf(folder / "posterior.nc")
    assert -0.7 * 675 < az.loo(plain).elpd < 0
    assert fit["posterior_predictive"]["response"].mean() == pytest.approx(
        fit["observed_data"]["response"].values.mean(), abs=0.02
    )
    for path in folder.glob("*.csv"):
        assert not {"age", "phase"} & set(pd.read_csv(path))


def log_odds_by_hand(fit, rows):
    scores, posterior = table_of(fit, "scores"), fit["posterior"].to_dataset()
    own = posterior.sel(
        participant=xr.DataArray(rows["participant"].tolist()), item=xr.DataArray(rows["item"].tolist())
    )
    eta = own["intercept_participant"] + own["item_effect"]
    for name in ("forward", "backward"):
        centred = rows[f"s_{name}"] - scores.loc[scores["heldout"] == 0, f"s_{name}"].mean()
        eta = eta + own[f"w_{name}_participant"] * centred.to_numpy()
    return eta.to_numpy().reshape(-1, len(rows))


def test_stored_and_held_out_densities_follow_from_the_posterior(study):
    folder, fit, _ = study
    scores = table_of(fit, "scores")
    fitted = scores[scores["heldout"] == 0]
    expected = stats.bernoulli.logpmf(fitted["response"], expit(log_odds_by_hand(fit, fitted)))
    np.testing.assert_allclose(
        fit["log_likelihood"]["response"].values.reshape(expected.shape), expected, atol=1e-5
    )
    held = pd.read_csv(folder / "heldout.csv").merge(
        scores, on=["participant", "trial", "string", "response"]
    )
    assert len(held) == 15 * 5 + 50
    assert np.isfinite(held["log_density"]).all()
    known = held[held["participant"] != "p16"]
    expected = stats.bernoulli.logpmf(known["response"], expit(log_odds_by_hand(fit, known)))
    np.testing.assert_allclose(known["log_density"], logsumexp(expected, axis=0) - np.log(len(expected)))


def test_a_saved_fit_predicts(study, tmp_path, capsys):
    folder, fit, _ = study
    scores = table_of(fit, "scores")
    known = scores[scores["participant"] == "p03"]
    predicted = predict_judgements(folder, known[["participant", "string"]])
    np.testing.assert_allclose(predicted["predicted"], expit(log_odds_by_hand(fit, known)).mean(axis=0))
    (tmp_path / "new.csv").write_text("participant,string\np03,MSSSSV\np03,RRRRRR\n")
    main(["endorse", str(folder), str(tmp_path / "new.csv")])
    old, strange = pd.read_csv(io.StringIO(capsys.readouterr().out))["predicted"]
    assert old > strange + 0.2


def test_its_settings_repeat_a_fit(study, tmp_path):
    folder, fit, _ = study
    main(["fit", "judgements", "--settings", str(folder / "settings.toml"), "--out", str(tmp_path)])
    xr.testing.assert_equal(load_fit(tmp_path)["posterior"], fit["posterior"])


def test_one_participant_matches_a_grid():
    data = simulate_judgements(RA, RA, 1, seed=3)
    fit = quick(data, set={"w_backward": -1}, prior={"w_forward": "Normal(-1, 0.5)"}, draws=1500)
    assert set(fit["posterior"]) == {"intercept", "w_forward", "w_forward_minus_backward"}
    assert "only one" in " ".join(notes_of(fit))
    scores = score(data["string"].tolist(), RA)
    f, b = (scores[name].to_numpy() - scores[name].mean() for name in ("s_forward", "s_backward"))
    a, w = np.meshgrid(*[np.linspace(-4, 4, 161)] * 2)
    likelihood = stats.bernoulli.pmf(data["response"], expit(a[..., None] + w[..., None] * f - b)).prod(
        axis=-1
    )
    density = likelihood * stats.norm.pdf(a, 0, 2) * stats.norm.pdf(w, -1, 0.5)
    for name, grid in (("intercept", a), ("w_forward", w)):
        mean = np.average(grid, weights=density)
        assert fit["posterior"][name].mean() == pytest.approx(mean, abs=0.04)
        assert fit["posterior"][name].var() == pytest.approx(
            np.average((grid - mean) ** 2, weights=density), rel=0.15
        )


def test_the_order_of_rows_changes_nothing():
    data = SMALL.drop(columns="trial")
    xr.testing.assert_equal(quick(data)["posterior"], quick(data.sample(frac=1, random_state=0))["posterior"])


def test_an_interrupted_fit_resumes_and_a_failed_check_loses_nothing(tmp_path, monkeypatch):
    checkpoint, stored = claim.Run.checkpoint, []

    def interrupt_once(run, name, arrays):
        checkpoint(run, name, arrays)
        stored.append(name)
        if len(stored) == 1:
            raise KeyboardInterrupt

    expected = quick(SMALL)
    monkeypatch.setattr(claim.Run, "checkpoint", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        quick(SMALL, out=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(judgements, "adjusted_weights", lambda *_: 1 / 0)
        quick(SMALL, out=tmp_path)
    xr.testing.assert_equal(load_fit(tmp_path)["posterior"], expected["posterior"])
    pd.testing.assert_frame_equal(
        table_of(quick(SMALL, out=tmp_path), "adjusted"), table_of(expected, "adjusted")
    )
    assert (stored.count("chain-0"), stored.count("chain-1")) == (1, 1)


def test_counts_give_the_posterior_of_their_trials():
    trials = simulate_judgements(RA, RA, 10, seed=4)
    counts = trials.groupby("string")["response"].agg(yes="sum", n="size").reset_index()
    by_trial, by_item = (
        quick(data, formula="s_average + (1 | item)", draws=400) for data in (trials, counts)
    )
    for name in ("w_average", "item_sd"):
        assert by_item["posterior"][name].mean() == pytest.approx(
            by_trial["posterior"][name].values.mean(), abs=0.06
        )
    assert by_item["posterior_predictive"]["yes"].mean() == pytest.approx(counts["yes"].mean(), abs=0.1)
    assert sections(by_item)[-1].title == "Predictive checks"


def test_ratings_with_a_group_contrast():
    test = pd.read_csv(locate(RA, "test")).merge(pd.DataFrame({"group": ["a", "b"]}), how="cross")
    formula = "s_average * group + (1 | participant) + (1 | item)"
    values = {"w_average:group[b]": 1.5, "gap_2": 0.5, "gap_3": 2.0}
    data = simulate_judgements(test, RA, 16, formula=formula, set=values, ratings=4, between="group", seed=5)
    fit = quick(data, formula=f"rating ~ {formula}")
    assert_recovers(fit, data.attrs["truth"])
    assert "w_average:group[b] is positive" in " ".join(sections(fit)[0].blocks[1].items)


def test_an_added_measure_is_a_predictor_and_is_stored():
    extra = {"ms": lambda string, _: string.count("M")}
    fit = quick(SMALL, formula="ms + (1 | participant)", extra=extra, set={"intercept_sd": 0})
    stored = table_of(fit, "judgements")
    assert list(stored["ms"]) == list(stored["string"].str.count("M"))
    np.testing.assert_allclose(fit["posterior"]["intercept_participant"].std("participant"), 0, atol=1e-8)


def winners(seeds, participants, **values):
    """For each simulated study, its ranking of the theories."""
    for seed in seeds:
        data = simulate_judgements(RA, RA, participants, set=values, seed=seed)
        yield table_of(quick(data, theories=True, seed=seed, draws=250), "theories").set_index("model")


def test_the_ranking_finds_a_strong_s_effect():
    (ranking,) = winners([0], 8, w_forward=-2.5, w_backward=-2.5, item_sd=0.2)
    assert list(ranking.index[[0, -1]]) == ["S-measure", "chance"]
    assert (len(ranking), *ranking[["unit", "n"]].iloc[0]) == (6, "item", 50)


@pytest.mark.slow
def test_the_ranking_finds_s_in_most_runs_and_only_if_it_is_there():
    def beats_chance(ranking):
        return (
            ranking.index[0] == "S-measure"
            and -ranking.at["chance", "elpd_diff"] > 2 * ranking.at["chance", "diff_se"]
        )

    assert sum(map(beats_chance, winners(range(12), 20))) > 6
    assert sum(map(beats_chance, winners(range(12), 20, w_forward=0, w_backward=0))) <= 1


@pytest.mark.slow
def test_leaving_out_an_item_agrees_with_refitting_without_it():
    data = simulate_judgements(RA, RA, 10, seed=6)
    fit = quick(data, draws=2000)
    stored = fit["item_log_likelihood"]["answers"].sel(item="MSV").values.ravel()
    rest = quick(data.assign(out=data["string"] == "MSV"), holdout="out", draws=2000)
    scores, rng = table_of(rest, "scores"), np.random.default_rng(0)
    rows = scores[scores["item"] == "MSV"]
    posterior = rest["posterior"]
    eta = log_odds_by_hand(rest, rows.assign(item="MSM")) - posterior["item_effect"].sel(
        item="MSM"
    ).values.reshape(-1, 1)
    eta = eta + rng.normal(size=(20, len(eta), 1)) * posterior["item_sd"].values.reshape(-1, 1)
    exact = np.log(stats.bernoulli.pmf(rows["response"], expit(eta)).prod(axis=-1).mean())
    assert np.log(len(stored)) - logsumexp(-stored) == pytest.approx(exact, abs=0.1)


def test_fits_of_different_answers_are_not_compared():
    fits = [
        quick(data, formula="1 + (1 | item)")
        for data in (SMALL, SMALL.assign(response=1 - SMALL["response"]))
    ]
    with pytest.raises(InputError, match="different data"):
        compare(fits)
    assert set(compare([fits[0], quick(SMALL, formula="s_average + length")])["unit"]) == {"item"}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (SMALL[SMALL["string"].str.len() == 5], {"formula": "length"}, "w_length does not vary"),
        (SMALL, {"formula": "s_forward + s_backward + s_average"}, "w_average follows exactly"),
        (SMALL, {"formula": "age"}, "no column 'age'"),
        (SMALL, {"formula": "response"}, "name of an answer"),
        (SMALL.assign(forward=SMALL.index), {"formula": "forward + s_forward"}, "two things"),
        (SMALL.assign(response=1), {}, "every answer is the same"),
        (SMALL.assign(string=SMALL["string"].str.lower()), {}, "letter case"),
        (SMALL.assign(out=0), {"holdout": "out"}, "1 in some rows"),
        (SMALL, {"set": {"kappa": 1}}, "parameters are"),
        (SMALL, {"set": {"item_sd": -1}}, "spreads 0 or more"),
        (SMALL, {"prior": {"item_sd": "Normal(0, 1)"}}, "cannot be negative"),
        (SMALL, {"chains": 0}, "chains"),
        (SMALL, {"draws": 10**8}, "limit"),
        (SMALL, {"training": None}, "--training"),
    ],
)
def test_refusals_name_the_cause(data, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        quick(data, out=tmp_path / "fit", **options)
    assert not (tmp_path / "fit").exists()


def test_commands_on_strings(tmp_path, capsys):
    def run(command):
        main(command.format(tmp_path).split())
        return capsys.readouterr().out

    (tmp_path / "test.txt").write_text("ab\nba\nab\n")
    (tmp_path / "training.txt").write_text("AB\n")
    scores = run("score {0}/test.txt --training {0}/training.txt --map a=A --map b=B --measure old")
    assert scores == "string,old\nab,1\nba,0\nab,1\n"
    assert run("strings list --grammar reber-allen --max-length 2") == "string,grammatical\nMV,1\nVX,1\n"
    (tmp_path / "bad.csv").write_text(
        run("strings sample --grammar reber-allen --count 5 --max-length 6 --violations 2")
    )
    assert run("strings check {}/bad.csv --grammar reber-allen").count(",0,2\n") == 5
    (tmp_path / "sets.csv").write_text(
        run("strings sets --grammar reber-allen --size 5 --sets 3 --max-length 6")
    )
    assert list(pd.read_csv(io.StringIO(run("accuracy reber-allen --training {}/sets.csv")))["distinct"]) == [
        1,
        3,
        5,
    ]
    simulate = (
        "simulate judgements reber-allen --training reber-allen --participants 4 --seed 1 --out {}/out.csv"
    )
    run(simulate)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), SMALL)
    with pytest.raises(SystemExit, match="Choose another"):
        run(simulate)
