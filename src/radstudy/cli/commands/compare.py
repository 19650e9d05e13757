"""Compare two runs on the same patients, with an interval on the difference."""

import argparse

import radstudy
from radstudy.cli.options import add_json, add_run
from radstudy.cli.printing import print_json, print_remarks

EXAMPLE = "radstudy compare best last"


def arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser, "first")
    add_run(parser, "second")
    add_json(parser)


def run(options: argparse.Namespace) -> None:
    result = radstudy.compare(options.first, options.second)
    if options.json:
        runs = [{"run": one.id, **score._asdict()} for one, score in zip(result.runs, result.scores, strict=True)]
        about = {"metric": result.metric, "patients": result.patients, "notes": result.notes}
        print_json({"runs": runs, "difference": result.difference._asdict(), **about})
        return
    print(f"Cross-validated {result.metric} on {result.patients} patients")
    for record, score in zip(result.runs, result.scores, strict=True):
        print(f"  {record.id[:8]}    {score}  {record.name}")
    print(f"  difference {result.difference:+.3f}")
    if result.difference.low <= 0 <= result.difference.high:
        print("The data do not show that either is better.")
    else:
        print(f"{result.runs[result.difference.value < 0].id[:8]} is better.")
    print_remarks([], result.notes)
