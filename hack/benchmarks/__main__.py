"""Runs one benchmark, prints its figures, and holds them against their targets."""

import argparse
import importlib
import json
import sys

from hack.benchmarks.targets import TARGETS


def flattened(figures, prefix=""):
    for name, value in figures.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def main():
    parser = argparse.ArgumentParser(prog="hack/bench")
    parser.add_argument("benchmark", choices=TARGETS)
    parser.add_argument(
        "--json", action="store_true", help="print the figures as JSON, and the rest to stderr"
    )
    parser.add_argument("--runs", type=int, help="for start: how many runs to take the median of (3)")
    parser.add_argument("--only", help="for start: the parts to run, such as baseline,cold,spare")
    arguments = parser.parse_args()
    options = {name: value for name in ("runs", "only") if (value := getattr(arguments, name))}
    if options and arguments.benchmark != "start":
        parser.error("--runs and --only are for start")

    figures = importlib.import_module(f"hack.benchmarks.{arguments.benchmark}").measure(**options)
    flat, out = dict(flattened(figures)), sys.stderr if arguments.json else sys.stdout
    for name, value in flat.items():
        print(f"{name:32} {value}", file=out)
    for target in TARGETS[arguments.benchmark]:
        if verdict := target.verdict(flat):
            print(verdict, file=out)
    if arguments.json:
        print(json.dumps(figures, indent=2))


main()
