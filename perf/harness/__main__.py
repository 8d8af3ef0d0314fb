"""Finds the benchmarks that were asked for, builds what they need, and runs them."""

import argparse
import importlib
import json
import os
import pkgutil
import sys
from pathlib import Path
from types import ModuleType

import families
from harness.model import (
    ROOT,
    THREADS,
    Result,
    Settings,
    Unavailable,
    WrongAnswer,
    build_targets,
    run_cmake,
)
from harness.summary import describe, make_record

THREAD_VARIABLES = ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="perf/run.sh", description=f"Runs benchmarks beside their peers on {THREADS} threads."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a benchmark, or a name's start")
    parser.add_argument("--quick", action="store_true", help="small inputs and few rounds")
    parser.add_argument(
        "--runs",
        type=int,
        default=1,
        metavar="N",
        help="run N times, and give each ratio's median and range",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there too")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument(
        "--build", type=Path, metavar="DIR", help="a build configured with -DNESTRT_PERF=ON"
    )
    return parser


def find_benchmarks(wanted: str) -> dict[str, ModuleType]:
    """A whole name means that benchmark alone, though it may also begin others."""
    found: dict[str, ModuleType] = {}
    for module in pkgutil.iter_modules(families.__path__):
        if module.name.startswith(wanted) or wanted.startswith(module.name + "/"):
            family = importlib.import_module(f"families.{module.name}")
            found |= {name: family for name in family.NAMES if name.startswith(wanted)}
    return {wanted: found[wanted]} if wanted in found else found


def build(directory: Path | None, targets: set[str]) -> Path:
    print("Building", *sorted(targets), file=sys.stderr)
    if directory is None:
        run_cmake("--preset", "default", "-DNESTRT_PERF=ON")
    directory = (directory or ROOT / "build").resolve()
    build_targets(directory, targets)
    return directory


def run_once(name: str, family: ModuleType, settings: Settings) -> list[Result]:
    try:
        outcome = family.run(name, settings)
    except Unavailable as reason:
        print(f"{name:<24} not run: {reason}", flush=True)
        return []
    return outcome if isinstance(outcome, list) else [outcome]


def run_all(
    benchmarks: dict[str, ModuleType], settings: Settings, runs: int, output: Path | None
) -> bool:
    """Each run goes through all the benchmarks, so that a slow spell spoils only one figure."""
    results: dict[str, list[Result]] = {}
    all_right = True
    for name, family in runs * list(benchmarks.items()):
        try:
            for result in run_once(name, family, settings):
                print(describe([result]), flush=True)
                results.setdefault(result.name, []).append(result)
        except WrongAnswer as wrong:
            print(f"{name:<24} WRONG ANSWER: {wrong}", flush=True)
            all_right = False
        if output:
            output.write_text(json.dumps(list(map(make_record, results.values())), indent=2) + "\n")
    if runs > 1:
        print(f"\nThe median of {runs} runs:", *map(describe, results.values()), sep="\n")
    return all_right


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs takes 1 or more")
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(THREADS)))
    benchmarks: dict[str, ModuleType] = {}
    for wanted in arguments.names or [""]:
        found = find_benchmarks(wanted)
        if not found:
            parser.error(f"no benchmark's name begins with '{wanted}'; see --list")
        benchmarks |= found
    if arguments.list:
        print("\n".join(benchmarks))
        return 0
    targets = {"nestrt"}.union(*(family.TARGETS for family in benchmarks.values()))
    settings = Settings(build(arguments.build, targets), arguments.quick)
    return 0 if run_all(benchmarks, settings, arguments.runs, arguments.json) else 1


if __name__ == "__main__":
    sys.exit(main())
