"""`seqbayes train` for three seeds, beside Stable-Baselines3's A2C for 1.2M steps on our environment."""

import sys
import tempfile

from running import SEQBAYES, measured

import seqbayes

PEER = """
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from seqbayes import TaskEnvironment

torch.set_num_threads(1)  # faster than its default for so small a network
network = {"net_arch": [20], "activation_fn": torch.nn.ReLU}
A2C("MlpPolicy", make_vec_env(TaskEnvironment, 4, seed=0), learning_rate=3e-4, n_steps=5, ent_coef=0.01,
    use_rms_prop=False, policy_kwargs=network, seed=0, device="cpu").learn(1_200_000)
"""

if __name__ == "__main__":
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(3):
            times.append(measured(SEQBAYES, "train", "--seed", seed, "--out", f"{folder}/{seed}")[0])
            table = seqbayes.simulate_responses(participants=1, trials=40_000, policy=f"{folder}/{seed}")
            reward = (1 - table["arrival_steps"].fillna(100) / 100 - table["wrong_looks"]).mean()
            print(f"seed {seed}: {times[-1]:.0f} s, reward {reward:.3f}", flush=True)
    peer = measured(sys.executable, "-c", PEER)[0]
    print(f"Stable-Baselines3: {peer:.0f} s; our slowest seed took {max(times) / peer:.3f} of that")
