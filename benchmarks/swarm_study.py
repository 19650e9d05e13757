"""The swarm_cox study on UPenn-GBM: against the same study on today's libraries, in a sweep, shuffled, and very wide.

python benchmarks/swarm_study.py [--shared ../shared] [peer] [sweep] [shuffled] [wide]
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import RADSTUDY, Cost, measure

OUTCOME = ["cohort.time=os_days", "cohort.event=dead", "cohort.clinical=[age]"]


def train(*overrides: str) -> Cost:
    """In a new folder, so that making the MLflow store counts."""
    with tempfile.TemporaryDirectory() as folder:
        return measure([*RADSTUDY, "train", "recipe=swarm_cox", *OUTCOME, *overrides], Path(folder))


def median_of_five(*overrides: str) -> Cost:
    return sorted(train(*overrides) for _ in range(5))[2]


def score(cost: Cost) -> str:
    return re.search(r"cv/c_index +(\S+)", cost.output)[1]


def peer(table: Path, shared: Path) -> None:
    everyone = [f"cohort.path={table}", "validation.holdout=0"]  # as the peer has no hold-out
    ours = {
        "radstudy, k tuned from 2 to 9 (default)": median_of_five(*everyone),
        "radstudy, k = 9 as in the peer": median_of_five(*everyone, "steps.select.k=9"),
        "radstudy, k = 9, one worker": median_of_five(*everyone, "steps.select.k=9", "workers=1"),
    }
    with tempfile.TemporaryDirectory() as folder:
        theirs = measure([sys.executable, str(shared / "peers/plain_swarm_study.py"), str(table)], Path(folder))
    print(f"{'plain study':42}{theirs}  {theirs.output.splitlines()[-1]}")
    for name, cost in ours.items():
        print(f"{name:42}{cost}  C {score(cost)}  {theirs.wall / cost.wall:.0f}x")


def sweep(table: Path, shared: Path) -> None:
    single = median_of_five(f"cohort.path={table}")
    print(f"{'one run':42}{single}  C {score(single)}")
    for name, outer_loop in {"50 trials": "auto", "50 trials, with the outer loop forced": "true"}.items():
        swept = train(f"cohort.path={table}", "-m", "sweep=cox", f"sweep.outer_loop={outer_loop}")
        print(f"{name:42}{swept}  C {score(swept)}  {swept.wall / single.wall:.1f} runs")


def shuffled(table: Path, shared: Path) -> None:
    from radstudy.config.compose import Composer
    from radstudy.study.cohorts import load_cohort
    from radstudy.study.study import Study

    recipes = [
        ["recipe=ridge_cox"],
        *(["recipe=swarm_cox", f"selector=lasso_{name}"] for name in ("rank", "ga", "pso")),
    ]
    for recipe in recipes:
        plan = ["validation.holdout=0", "validation.shuffle=true"]
        config = Composer([f"cohort.path={table}", *OUTCOME, *plan, *recipe]).config()
        cohort, seeded = load_cohort(config), [config | {"seed": seed} for seed in range(10)]
        scores = [Study(each, cohort).run(each).metrics["c_index"].value for each in seeded]
        print(
            f"{' '.join(recipe):42}mean C {np.mean(scores):.3f}, standard error {np.std(scores, ddof=1) / 10**0.5:.3f}"
        )


def wide(table: Path, shared: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 100)) @ rng.normal(size=(100, 20_000)) / 10 + rng.normal(size=(2000, 20_000))
    known = {"patient": range(2000), "os_days": rng.exponential(400 * np.exp(-x[:, 0] / 2)), "age": x[:, 1] * 9 + 60}
    cohort = pd.DataFrame(known).assign(dead=rng.random(2000) < 0.8).join(pd.DataFrame(x).add_prefix("f"))
    with tempfile.TemporaryDirectory() as folder:
        import pyarrow.csv

        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(cohort.round(6), preserve_index=False), f"{folder}/wide.csv")
        for recipe in ("swarm_cox", "ridge_cox"):
            cost = train(f"cohort.path={folder}/wide.csv", f"recipe={recipe}")
            print(f"{f'2,000 x 20,000, {recipe}':42}{cost}  C {score(cost)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, sweep, shuffled, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    options = parser.parse_args()
    upenn = options.shared.resolve() / "data/upenn-gbm/upenn.csv"
    train(f"cohort.path={upenn}")  # compiles the kernels, if they are not yet
    for name in options.parts:
        parts[name](upenn, options.shared.resolve())
