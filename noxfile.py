"""Each session makes its own environment, with the tested versions in constraints.txt."""

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["tests", "lint"]

PYTHON = "3.12"


def install(session: nox.Session, extra: str = "") -> None:
    """A real install, not an editable one: it is what users get, and what mypy can follow."""
    session.install("-c", "constraints.txt", f".[{extra}]" if extra else ".")


@nox.session(python=PYTHON)
def demo(session: nox.Session) -> None:
    """Simulate, fit and report both models."""
    install(session)
    session.run("seqbayes", "demo", *session.posargs)


@nox.session(python=PYTHON)
def reproduce(session: nox.Session) -> None:
    """Both papers, claim by claim. Takes --out DIR, --quick and --data DIR."""
    install(session)
    session.run("seqbayes", "reproduce", *session.posargs)


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """The quick tests."""
    install(session, "test")
    session.run("pytest", "-n", "2", "--dist", "loadfile", *session.posargs)


@nox.session(python=PYTHON)
def statistics(session: nox.Session) -> None:
    """The long statistical checks."""
    install(session, "test")
    session.run("pytest", "-m", "slow", *session.posargs)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """Style, types, and which folder may import which."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy", "-p", "seqbayes")
    session.run("lint-imports")


@nox.session(python=PYTHON)
def benchmark(session: nox.Session) -> None:
    """Time every command, then the peers; or run one script, as in `nox -s benchmark -- policy`."""
    install(session, "benchmark")
    for script, *arguments in (
        [session.posargs] if session.posargs else [["commands"], ["judgements"], ["training"]]
    ):
        session.run("python", f"benchmarks/{script}.py", *arguments)


@nox.session(python=PYTHON)
def ship(session: nox.Session) -> None:
    """Rebuild the shipped policy, and then the shipped fast likelihoods that depend on it."""
    session.install("-c", "constraints.txt", "-e", ".")
    policy = ("--grammar", "mixed", "--steps", "70000000", "--out", "agents/shipped/policy.safetensors")
    session.run("seqbayes", "train", *policy, "--overwrite")
    session.run("python", "-c", "from seqbayes.inference.fast_likelihood import ship; ship()")
