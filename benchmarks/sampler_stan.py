"""The fit and 1,000 permutation refits at 20 players x 1,000 games, beside one chain of Stan."""

import logging
import os
import resource
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import (
    TERMS,
    chain_summary,
    design_of,
    paper_cohort,
    population,
    report,
    report_agreement,
)
from benchmarks.measure import arguments, cpu_seconds
from whatwins.stats.hierarchical import Design, Sampling, sample
from whatwins.studies.momentum.checks import REFIT_SAMPLES
from whatwins.studies.momentum.chess.checks import permutation, shuffled
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.settings import CheckSettings
from whatwins.workers import Workers


def stan_chain(design: Design, cmdstan: str, draws: int) -> tuple[pd.DataFrame, float]:
    """With Stan's default settings. Compiling is not timed."""
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    cmdstanpy.set_cmdstan_path(cmdstan)
    data = {
        "games": len(design.player),
        "players": design.players,
        "player": design.player + 1,
        "recent": design.player_covariates[:, 1],
        "colour": design.shared_covariates[:, 0],
        "gap": design.shared_covariates[:, 1],
        "won": design.outcome.astype(int),
    }
    with tempfile.TemporaryDirectory() as folder:
        model = cmdstanpy.CmdStanModel(stan_file=shutil.copy(Path(__file__).with_name("paper.stan"), folder))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        fit = model.sample(
            data, chains=1, iter_warmup=draws, iter_sampling=draws, seed=0, show_progress=False
        )
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return chain_summary({term: fit.stan_variable(term) for term in TERMS}), seconds


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cmdstan", default=os.environ.get("CMDSTAN"), help="CmdStan's folder ($CMDSTAN)")
    options = parser.parse_args()
    players, games, shuffles, stan_draws = (5, 200, 40, 200) if options.quick else (20, 1000, 1000, 1000)
    history = paper_cohort(players, games)
    design = design_of(history)
    print(f"{players} players x {games:,} games")

    sample(design, Sampling(draws=40))
    posterior, seconds = cpu_seconds(lambda: sample(design))
    ours = population(posterior)
    our_rate = report("whatwins, 4,000 draws", ours, seconds)

    settings = CheckSettings(permutations=shuffles)
    _, refit_seconds = cpu_seconds(
        lambda: permutation(history, Model("paper"), Sampling(), settings, Workers())
    )
    refit = Sampling(draws=REFIT_SAMPLES)
    sizes = [
        population(
            sample(
                design_of(shuffled(history, np.random.default_rng(seed))),
                replace(refit, seed=seed),
            )
        )["ess"].min()
        for seed in range(20)
    ]
    print(
        f"{shuffles:,} refits: {refit_seconds:.1f} CPU s; smallest ESS {np.median(sizes):.0f} (median of 20)"
    )

    if not options.cmdstan:
        print("Stan is left out: give --cmdstan or set CMDSTAN.")
        return
    theirs, stan_seconds = stan_chain(design, options.cmdstan, stan_draws)
    stan_rate = report(f"Stan, {stan_draws:,} draws", theirs, stan_seconds)
    report_agreement(ours, theirs)
    print(f"Smallest ESS per CPU second: {our_rate / stan_rate:,.0f} times Stan's (target 1,000)")
    print(f"The refits cost {refit_seconds / stan_seconds:.2f} of one Stan chain (target under 0.5)")


if __name__ == "__main__":
    main()
