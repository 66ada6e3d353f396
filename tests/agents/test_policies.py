import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import seqbayes
from seqbayes.agents.recipes import RECIPES


def reward(table):
    return (1 - table["arrival_steps"].fillna(100) / 100 - table["wrong_looks"]).mean()


def test_the_shipped_policy_earns_its_reward_with_both_effects():
    table = seqbayes.simulate_responses("cho-lewis", trials=20_000)
    assert reward(table) >= 0.74
    onset = (
        np.log(table["onset_steps"].astype(float))[table["target"] == "f"]
        .groupby(table["target"].shift())
        .mean()
    )
    assert onset["c"] + 0.2 < onset["b"] < onset["a"] - 0.2


def test_a_short_training_learns_from_reward_and_its_file_reloads(tmp_path):
    trained = seqbayes.train(steps=1_500_000, out=tmp_path / "policy")
    assert reward(seqbayes.simulate_responses(trials=4000, policy=tmp_path / "policy")) > 0.6
    assert seqbayes.load_policy(tmp_path / "policy").to_bytes() == trained.to_bytes()
    with pytest.raises(seqbayes.InputError, match="exists"):
        seqbayes.train(out=tmp_path / "policy")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_default_training_reaches_its_target(seed):
    assert reward(seqbayes.simulate_responses(trials=20_000, policy=seqbayes.train(seed=seed))) >= 0.73


def test_the_papers_recipe_has_its_network_and_schedule(tmp_path):
    recipe = RECIPES["paper"]
    assert [recipe.entropy_at(steps / 1.2e6) for steps in (399_000, 401_000, 1_001_000)] == [
        0.01,
        0.001,
        0.0001,
    ]
    policy, again = (seqbayes.train(recipe=replace(recipe, steps=400)) for _ in range(2))
    assert policy.weights["shared.weight"].shape == (22, 20)
    assert policy.to_bytes() == again.to_bytes()
    (tmp_path / "two.csv").write_text("from,to,p\n0,1,1\n1,0,1\n")
    with pytest.raises(seqbayes.InputError, match="another grammar"):
        seqbayes.simulate_responses(tmp_path / "two.csv", policy=policy)


@pytest.mark.parametrize("content", [b"", b"not a policy", b"\x80\x04cos\nsystem\n."])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(seqbayes.InputError, match="not a policy"):
        seqbayes.load_policy(tmp_path / "file")


def test_a_policy_of_format_version_1_still_plays():
    stored = Path(__file__).parents[1] / "stored" / "policy-v1.safetensors"
    assert reward(seqbayes.simulate_responses(trials=4000, policy=stored)) > 0.72


def test_using_a_policy_loads_neither_torch_nor_pymc():
    code = "import seqbayes, sys; seqbayes.fit_responses; seqbayes.load_policy()"
    code += "; print({'torch', 'pymc'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_environment_passes_gymnasiums_checker_and_pays_as_the_task_does():
    environment = seqbayes.TaskEnvironment(trials=30, kappa=8.0)
    check_env(environment, skip_render_check=True)
    observation, _ = environment.reset(seed=0)
    rewards, over = [], False
    while not over:
        symbols = observation[-8:]
        observation, paid, over, _, info = environment.step(symbols.argmax() if symbols.max() > 0.999 else 7)
        rewards += [paid] * (info["trial_ended"] and info["target_trial"])
    assert len(rewards) == 30
    assert 0.9 < np.mean(rewards) < 0.99
