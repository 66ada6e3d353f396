"""The settings of A2C."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    architecture: str = "scorer"
    steps: int = 10_000_000  # over all environments
    environments: int = 256
    rollout: int = 32  # steps between updates
    discount: float = 1.0
    trace: float = 0.97  # lambda; 1 gives plain n-step returns
    learning_rate: float = 0.02
    anneal: bool = True  # let the learning rate fall linearly to zero
    adam: tuple[float, float] = (0.9, 0.99)
    entropy: tuple[tuple[float, float], ...] = (
        (0, 0.01),
        (0.2, 0.003),
        (0.4, 0.001),
        (0.6, 0.0002),
    )  # from share, weight
    orthogonal: bool = False  # start from orthogonal weights, as most A2C code does, not uniform ones
    conditioned: bool = True  # train across kappa and error_cost, or at the paper's values alone

    def entropy_at(self, done: float) -> float:
        return [weight for since, weight in self.entropy if done >= since][-1]

    def learning_rate_at(self, done: float) -> float:
        return self.learning_rate * (1 - done if self.anneal else 1)


RECIPES = {
    "default": Recipe(),
    # Cho & Lewis, section 4.3, reading their 1,200,000 timesteps as the total over the environments.
    "paper": Recipe(
        architecture="paper",
        steps=1_200_000,
        environments=4,
        rollout=5,
        discount=0.99,
        trace=1.0,
        learning_rate=3e-4,
        anneal=False,
        adam=(0.9, 0.999),
        entropy=((0, 0.01), (1 / 3, 0.001), (5 / 6, 0.0001)),
        orthogonal=True,
        conditioned=False,
    ),
}
