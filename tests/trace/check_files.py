"""Checks the trace files and NVTX ranges of the `subject` tests in test_trace.c.

Usage: check_files.py NVTX_TOOL|none COMMAND...
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

ODD_NODE = 'outer/inner/"é\\\n%s\ufffd\ufffd'
INSTANCES = {"trunk": 2, "branch": 62, "leaf": 320, "crown": 2}
SPAWNS = {("trunk", "branch"), ("branch", "leaf"), ("trunk", "crown")}
RANGES = {
    ("graph", "outer", 3),
    ("node", "outer/inner", 1),
    ("node", ODD_NODE, 2),
    ("run", "trunk", 2),
    ("node", "outer/bad", -1),
    ("operator", "nest_rank", -1),
}
CATEGORIES = {"1": "run", "2": "operator", "3": "graph", "4": "node", "5": "wave"}
HAS_HOST_WAVES = os.environ.get("NESTRT_LAUNCH") == "host"
IS_CUDA = "NESTRT_LAUNCH" in os.environ


def run_subject(test, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    subprocess.run([*sys.argv[2:], "--filter", f"subject/{test}"], env=environment, check=True)


def load(path):
    trace = json.loads(path.read_bytes().decode(), parse_float=Decimal)
    by_phase = defaultdict(list)
    for event in trace["traceEvents"]:
        by_phase[event["ph"]].append(event)
    return by_phase, trace["statistics"]


def counted(statistics):
    return {task["name"]: task["instances"] for task in statistics["tasks"]}


def check_ranges(ranges, wave_count):
    waves = [each for each in ranges if each[0] == "wave"]
    assert len(waves) == (wave_count if HAS_HOST_WAVES else 0), waves
    assert all(count > 0 for _, _, count in waves), waves
    assert Counter(each for each in ranges if each[0] != "wave") == Counter(RANGES), ranges


def check_spans(events, statistics):
    spans = events["b"]
    check_ranges(
        [(span["cat"], span["name"], span["args"].get("count", -1)) for span in spans],
        statistics["waves"],
    )
    ends = {end["id2"]["local"]: end["ts"] for end in events["e"]}
    times = {span["name"]: (span["ts"], ends[span["id2"]["local"]]) for span in spans}
    for outer, inner in pairwise(["outer", "outer/inner", ODD_NODE, "trunk"]):
        assert times[outer][0] <= times[inner][0] <= times[inner][1] <= times[outer][1]
    assert times["outer/inner"][1] <= times["outer/bad"][0]
    failed = {span["name"] for span in spans if not span["args"]["succeeded"]}
    assert failed == {"outer", "outer/bad"}, failed
    return times["trunk"]


def check_slices(events, statistics, run_times):
    drawn = Counter()
    tracks = defaultdict(list)
    for piece in events["X"]:
        drawn[piece["name"]] += piece["args"]["instances"]
        tracks[piece["tid"]].append(piece)
        assert run_times[0] <= piece["ts"] <= piece["ts"] + piece["dur"] <= run_times[1], piece
    assert drawn.pop("wave", 0) == (sum(INSTANCES.values()) if IS_CUDA else 0)
    assert sum(piece["cat"] == "wave" for piece in events["X"]) == statistics["waves"]
    assert drawn == counted(statistics) == INSTANCES, drawn
    assert set(tracks) <= {label["tid"] for label in events["M"] if label["name"] == "thread_name"}
    for pieces in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(pieces))


def spawns_drawn(events):
    """Every flow leads forward in time, from the start of one slice to the start of another."""
    names = {(piece["tid"], piece["ts"]): piece["name"] for piece in events["X"]}
    starts = {start["id"]: start for start in events["s"]}
    assert len(starts) == len(events["s"]) == len(events["f"])
    pairs = set()
    for end in events["f"]:
        start = starts[end["id"]]
        assert start["ts"] < end["ts"]
        pairs.add((names[start["tid"], start["ts"]], names[end["tid"], end["ts"]]))
    return pairs


def check_levels(events, statistics):
    def most(prefix):
        return max(each["args"]["used"] for each in events["C"] if each["name"].startswith(prefix))

    assert 0 < most("queue") <= statistics["queue_high_water"]
    assert most("arena") == statistics["arena_high_water"] >= 100_000


def check_whole_trace(folder):
    path = folder / "graph.json"
    path.write_text("what was here before")
    run_subject("graph", NESTRT_TRACE=path)
    events, statistics = load(path)
    assert statistics["dropped_events"] == 0 and not events["i"]
    check_slices(events, statistics, check_spans(events, statistics))
    # On CUDA, a branch may run within its parent's grid.
    assert spawns_drawn(events) | {("branch", "branch")} == SPAWNS | {("branch", "branch")}
    assert IS_CUDA or len(events["f"]) == sum(piece["name"] != "trunk" for piece in events["X"])
    check_levels(events, statistics)


def check_short_and_separate_traces(folder):
    short, first = folder / "short.json", folder / "both.json"
    run_subject("two_recordings_and_two_runtimes", NESTRT_TRACE=first, SHORT_TRACE=short)
    events, statistics = load(short)
    assert 0 < sum(len(events[phase]) for phase in "bXC") <= 20
    [warning] = events["i"]
    assert f"{statistics['dropped_events']} events dropped" in warning["name"]
    assert counted(statistics)["leaf"] == 160
    spawns_drawn(events)
    assert counted(load(first)[1]) == {"crowd": 2, "crown": 3}
    assert counted(load(folder / "both.json.1")[1]) == {"relay": 5}


def check_nvtx(folder, tool):
    log, path = folder / "nvtx.log", folder / "nvtx.json"
    run_subject("graph", NVTX_INJECTION64_PATH=tool, NVTX_LOG=log, NESTRT_TRACE=path)
    lines = [line.split("\t") for line in log.read_text().splitlines()]
    starts = [line[1:] for line in lines if line[0] == "start"]
    assert sorted(line[1] for line in lines if line[0] == "end") == sorted(s[0] for s in starts)
    assert {domain for _, domain, *_ in starts} == {"nestrt"}
    ranges = [
        (CATEGORIES[category], bytes.fromhex(name).decode(errors="replace"), int(payload))
        for _, _, category, payload, name in starts
    ]
    check_ranges(ranges, load(path)[1]["waves"])


def main():
    with tempfile.TemporaryDirectory() as name:
        check_whole_trace(Path(name))
        check_short_and_separate_traces(Path(name))
        if sys.argv[1] == "none":
            print("NVTX ranges were not checked: this build has none.")
        else:
            check_nvtx(Path(name), sys.argv[1])


if __name__ == "__main__":
    main()
