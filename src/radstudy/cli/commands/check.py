"""List every problem in a cohort, before any long work."""

import argparse
from dataclasses import asdict

import radstudy
from radstudy.cli.options import add_json, add_overrides
from radstudy.cli.printing import print_json, print_remarks

EXAMPLE = "radstudy check cohort.path=features.csv cohort.time=os_days cohort.event=dead 'cohort.clinical=[age]'"


def arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    add_json(parser)


def run(options: argparse.Namespace) -> None:
    checked = radstudy.check(*options.overrides, config_dir=options.config_dir)
    if options.json:
        print_json(checked.counts | asdict(checked.findings))
        checked.findings.stop_on_problems()
        return
    if checked.counts:
        print(", ".join(f"{count} {name.replace('_', ' ')}" for name, count in checked.counts.items()))
    print_remarks(map(asdict, checked.findings.exclusions), checked.findings.notes, most=10_000)
    checked.findings.stop_on_problems()
    print("No problems found.")
