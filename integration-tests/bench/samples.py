"""Holds timings, one JSON object to a line, and turns them into paired ratios."""

import json
from collections import defaultdict
from statistics import median

PEERS = ("Open MPI", "MPICH", "Intel MPI", "Gloo")

# The further comparisons: each contestant of Muster's, with the rivals that it is held against.
CASES = {
    "general": {"Muster, mapped": ("Open MPI", "MPICH", "Intel MPI")},
    "crowded": {"Muster, 4 ranks": ("Open MPI, 4 ranks",)},
    "tcp": {"Muster, tcp": ("Open MPI, tcp", "MPICH, tcp")},
    "mpi": {
        "Muster on Open MPI, tcp": ("Open MPI, tcp",),
        "Muster on MPICH, tcp": ("MPICH, tcp",),
        "Muster on Open MPI": ("Open MPI",),
        "Muster on MPICH": ("MPICH",),
        "Muster, tcp": ("Muster on Open MPI, tcp", "Muster on MPICH, tcp"),
    },
    "4 hosts": {"Muster, 4 hosts": ("Open MPI, 4 hosts",), "Muster on Open MPI, 4 hosts": ("Open MPI, 4 hosts",)},
    "4 hosts, broadcast": {"Muster, 4 hosts": ("Open MPI, 4 hosts",)},
    "2 hosts": {"Muster, 2 hosts": ("Open MPI, 2 hosts",), "Muster, 2 hosts, flat": ("Open MPI, 2 hosts",)},
}

# The ways of unchecked.c.
WAYS = ("staged", "direct", "split")
FP16_WAYS = ("staged-fp16", "split-fp16")


class Samples:
    def __init__(self, path):
        self.path = path
        self.rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def next_round(self):
        return 1 + max((row["round"] for row in self.rows), default=0)

    def add(self, number, heat, contestant, request, micros):
        case = {"bytes": request.bytes, "in_place": request.in_place}
        self.rows.append({"round": number, "heat": heat, "contestant": contestant, **case, "time_us": micros})
        with self.path.open("a") as file:
            print(json.dumps(self.rows[-1]), file=file)

    def times(self, heat, contestant):
        """Returns {(bytes, in_place): {round: microseconds}}."""
        found = defaultdict(dict)
        for row in self.rows:
            if (row["heat"], row["contestant"]) == (heat, contestant):
                found[row["bytes"], row["in_place"]][row["round"]] = row["time_us"]
        return found

    def medians(self, heat, contestant):
        return {case: median(rounds.values()) for case, rounds in self.times(heat, contestant).items()}

    def ratios(self, heat, contestant="Muster", against=PEERS):
        """Returns {case: (ratio, rival)}: the median over rounds of the rival's time by the contestant's.

        The rival is the one against which that median is lowest. Taking each round's fastest instead would pit one
        draw of a noisy machine against the best of three.
        """
        own = self.times(heat, contestant)
        found = {}
        for rival in against:
            for case, theirs in self.times(heat, rival).items():
                paired = [theirs[number] / own[case][number] for number in theirs if number in own.get(case, {})]
                if paired:
                    found[case] = min(found.get(case, (float("inf"), "")), (median(paired), rival))
        return found

    def limits(self, heat, ways=WAYS, against=PEERS):
        """Returns the ratios that the best way of the unchecked C code reaches in each case."""
        found = {}
        for way in ways:
            for case, ratio in self.ratios(heat, way, against).items():
                found[case] = max(found.get(case, ratio), ratio)
        return found
