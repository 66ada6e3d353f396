"""The observer's likelihood for one unit's responses, in steps or in milliseconds.

Trials that share a prior and a target form a cell. The networks run once a cell, each kind of answer in
a cell is convolved once with the motor time, and a trial costs only a look-up.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from . import fast_form, motor, timing
from .arrays import AnyArray, Values
from .fast_form import BASIS, KNOTS, Networks
from .learning import History, learned_predictions
from .observer import Observer, expectation, weighted_log_prior
from .ranges import RANGES
from .task import DEADLINE


class Cells(NamedTuple):
    """Locations are counted from each cell's target."""

    predictions: np.ndarray | None  # [cell, 4, K] under each kind of confusion
    history: History | None  # in their place, for an observer that learns
    turn: np.ndarray  # [cell, K] which location each is
    previous: np.ndarray  # [cell, K] one for the previous target
    label: np.ndarray  # [cell, ...] for the networks


class Answers(NamedTuple):
    """The table of answers: each cell's correct one, then any answer in each, then these errors."""

    cell: np.ndarray  # [error]
    exact: np.ndarray  # [error, K] one for each choice that the answer allows
    slipped: np.ndarray  # [error, K] the chance that a slip from each choice gives it
    slipped_correct: np.ndarray  # [cell, K]


class Steps(NamedTuple):
    onset: np.ndarray  # [N]
    back: np.ndarray | None  # [N] the return to the centre; 0 where it was not recorded
    wrong: np.ndarray | None  # [look, 4] trial, choice, onset and arrival of wrong first looks; choice 0 pads


class Trials(NamedTuple):
    used: np.ndarray  # [N] false for padding
    cell: np.ndarray  # [N]
    row: np.ndarray  # [N] in the table of answers
    cells: Cells
    answers: Answers
    times: timing.Times | Steps


def observer_of(values: Values) -> Observer:
    return Observer(**{name: values[name] for name in Observer._fields if name in values})


def cell_priors(values: Values, cells: Cells) -> Array:
    """[cell, K] what the observer expects, given the true context."""
    observer = observer_of(values)
    if cells.history is None:
        predictions = jnp.asarray(cells.predictions)
    else:
        learned = learned_predictions(cells.history, values["prior_strength"], values["forgetting"])
        predictions = jnp.take_along_axis(learned, cells.turn[:, None], axis=-1)
    log_prior = weighted_log_prior(expectation(predictions, observer), observer.grammar_weight)
    return jax.nn.softmax(log_prior + values.get("repeat_bias", 0) * cells.previous)


def _inputs(networks: Networks, values: Values, prior: Array, label: np.ndarray) -> Array:
    return fast_form.features(prior, observer_of(values), label, carried="return.weight0" in networks)


def cell_inputs(networks: Networks, values: Values, cells: Cells) -> Array:
    return _inputs(networks, values, cell_priors(values, cells), cells.label)


def fluctuated(values: Values, sign: AnyArray) -> Array:
    """Kappa on a trial with more attention (1) or less (-1). The two are equally likely.

    With one kappa, the fewest steps that can decide change at certain values of it. A quick person's
    likelihood then has ripples, and a study's posterior a mode for each.
    """
    return jnp.clip(values["kappa"] * jnp.exp(sign * values["kappa_fluctuation"]), *RANGES["kappa"])


def _mixed_weights(networks: Networks, values: Values, prior: Array, label: np.ndarray) -> Array:
    def at(kappa: Array) -> Array:
        return fast_form.choice_weights(networks, _inputs(networks, {**values, "kappa": kappa}, prior, label))

    return jax.vmap(at)(fluctuated(values, np.array([-1, 1], "f4"))).mean(axis=0)


def step_moments(networks: Networks, prior: Array, label: np.ndarray, values: Values) -> tuple[Array, Array]:
    """The mean and variance of one trial's decision time in ms, counted in mean steps."""
    steps = fast_form.choice_table(_mixed_weights(networks, values, prior, label)).sum(0)
    total, first, second = np.vander(fast_form.STEPS, 3, increasing=True).T @ steps
    return first / total, (second + first / motor.STEP_SHAPE) / total - (first / total) ** 2


def _answer_rows(weights: Array, answers: Answers, slip: AnyArray | float) -> Array:
    """[row, knot + 1]. The last column is the time-outs, shared equally among the choices."""
    locations = answers.exact.shape[-1]
    by_choice = weights[:, :-1].reshape(len(weights), locations, len(KNOTS))
    undecided = jnp.broadcast_to(weights[:, None, -1:] / locations, (len(weights), locations, 1))
    by_choice = jnp.concatenate([by_choice, undecided], axis=-1)
    correct = (1 - slip) * np.eye(locations, dtype="f4")[0] + slip * answers.slipped_correct
    wrong = (1 - slip) * answers.exact + slip * answers.slipped
    rows = (correct[..., None] * by_choice, by_choice, wrong[..., None] * by_choice[answers.cell])
    return jnp.concatenate([row.sum(axis=1) for row in rows])


def _in_steps(networks: Networks, inputs: Array, weights: Array, trials: Trials, steps: Steps) -> Array:
    table = _answer_rows(weights, trials.answers, 0.0)[:, :-1] @ BASIS
    first = table[trials.row, jnp.minimum(steps.onset, DEADLINE) - 1]
    total = jnp.log(jnp.where(steps.onset > DEADLINE, weights[trials.cell, -1], first) + 1e-9)
    if steps.wrong is not None:
        trial, choice, onset, arrival = steps.wrong.T
        locations = trials.cells.turn.shape[-1]
        delays = fast_form.delay_weights(networks, inputs[trials.cell[trial]], choice, onset, locations)
        later = jnp.log(fast_form.arrival_probability(delays, onset, arrival) + 1e-9)
        total = total.at[trial].add(jnp.where(choice > 0, later, 0))
    if steps.back is not None:
        returns = fast_form.return_weights(networks, inputs)
        table = jnp.column_stack([jnp.ones(len(returns)), returns[:, :-1] @ BASIS, returns[:, -1]])
        total += jnp.log(table[trials.cell, steps.back] + 1e-9)
    return total


def _in_ms(values: Values, weights: Array, trials: Trials, times: timing.Times) -> Array:
    """An observer that is still undecided at its own deadline guesses."""
    rows = _answer_rows(weights, trials.answers, values.get("slip", 0))
    kernel = motor.cumulative_kernel(values["motor_ms"] / values["step_ms"], values["motor_sd"])
    masses = rows @ jnp.maximum(jnp.diff(kernel, prepend=0), 0)
    cumulative, log_step = rows[len(weights) : 2 * len(weights)] @ kernel, jnp.log(values["step_ms"])
    return timing.log_density(
        values,
        times,
        lambda log_ms: motor.density_at(masses, trials.row, log_ms - log_step),
        lambda log_ms: motor.cdf_at(cumulative, trials.cell, log_ms - log_step),
    )


def log_density(networks: Networks, trials: Trials, values: Values) -> Array:
    """[N] for one unit."""
    if isinstance(trials.times, Steps):
        inputs = cell_inputs(networks, values, trials.cells)
        weights = fast_form.choice_weights(networks, inputs)
        return jnp.where(trials.used, _in_steps(networks, inputs, weights, trials, trials.times), 0)
    weights = _mixed_weights(networks, values, cell_priors(values, trials.cells), trials.cells.label)
    return jnp.where(trials.used, _in_ms(values, weights, trials, trials.times), 0)
