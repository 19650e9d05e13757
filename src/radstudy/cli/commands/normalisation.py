"""Compare z-score, WhiteStripe and Nyul by how well healthy tissue repeats across scans."""

import argparse
from dataclasses import asdict

import radstudy
from radstudy.cli.options import add_overrides
from radstudy.cli.printing import print_remarks, print_table

EXAMPLE = "radstudy normalisation cohort=images cohort.path=repeats.csv preprocessing=brain_mri out=normalisation"


def arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument("--diameter", type=float, default=10.0, metavar="MM", help="of the sphere (default: 10)")


def run(options: argparse.Namespace) -> None:
    study = radstudy.normalisation(*options.overrides, diameter=options.diameter, config_dir=options.config_dir)
    print("ICC(2,k) of the sphere's features, and the gain in its median over no normalisation (95% CI):")
    print_table(study.summary)
    print_remarks(map(asdict, study.findings.exclusions), study.findings.notes)
    print(f"Wrote icc.csv, summary.csv, tests.csv and icc.png in {study.folder}.")
