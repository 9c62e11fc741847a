"""Prints the comparison as Markdown tables."""

from statistics import geometric_mean

from samples import CASES, FP16_WAYS, PEERS, WAYS

OPS = ("allreduce", "allgather", "reducescatter", "alltoall")


def label(size):
    unit = min((size.bit_length() - 1) // 10, 2)
    return f"{size >> 10 * unit} {('B', 'KiB', 'MiB')[unit]}"


def microseconds(time):
    return f"{time:,.{2 if time < 100 else 0}f}"


def table(header, rows):
    if rows:
        print("\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)), end="\n\n")


def summary(samples):
    measures = [(heat, "fastest peer", samples.ratios(heat)) for op in OPS for heat in (op, f"{op}, plain")]
    measures += [
        (f"allreduce, {kind}", "fastest peer", samples.ratios("allreduce", kind)) for kind in ("heap", "native")
    ]
    measures += [
        (f"allreduce, {kind}", "fp32", samples.ratios("allreduce", kind, ["Muster"])) for kind in ("bf16", "fp16")
    ]
    measures += [
        ("allreduce, fp16 in unchecked C", "Muster's fp32", samples.limits("allreduce", FP16_WAYS, ["Muster"]))
    ]
    measures += [(f"{op}, unchecked C", "fastest peer", samples.limits(op)) for op in OPS]
    measures += [(op, "unchecked C", samples.ratios(op, against=WAYS)) for op in OPS]
    measures += [
        ("allreduce, plain", "bare loop", samples.ratios("bare", against=["bare loop"])),
        ("99th percentile", "fastest peer", samples.ratios("tail")),
    ]
    measures += [(op, "baseline", samples.ratios(op, against=["baseline"])) for op in OPS]
    rows = []
    for name, rival, ratios in measures:
        if ratios:
            (size, in_place), (lowest, _) = min(ratios.items(), key=lambda item: item[1])
            mean = geometric_mean(ratio for ratio, _ in ratios.values())
            rows.append([name, rival, f"{mean:.2f}", f"{lowest:.2f}", label(size) + ", in place" * in_place])
    table(["Measure", "Against", "Geometric mean", "Lowest", "At"], rows)


def by_size(samples, heat):
    ratios = samples.ratios(heat)
    limits = samples.limits(heat)
    medians = [samples.medians(heat, name) for name in ("Muster", *PEERS)]
    rows = [
        [label(size)]
        + [microseconds(each[size, False]) if each else "" for each in medians]
        + [
            f"{each[size, place][0]:.2f}" if (size, place) in each else ""
            for each in (ratios, limits)
            for place in (False, True)
        ]
        for size in sorted({size for size, _ in ratios})
    ]
    table([heat, "Muster µs", *(f"{name} µs" for name in PEERS), "Ratio", "In place", "Limit", "In place"], rows)


def cases(samples):
    for heat, contestants in CASES.items():
        for name, rivals in contestants.items():
            if ratios := sorted(samples.ratios(heat, name, rivals).items()):
                times = samples.medians(heat, name)
                mean = geometric_mean(ratio for _, (ratio, _) in ratios)
                table(
                    [
                        f"{heat}: {name} against {' and '.join(rivals)}",
                        *(label(size) for (size, _), _ in ratios),
                        "Mean",
                    ],
                    [
                        ["µs", *(microseconds(times[case]) for case, _ in ratios), ""],
                        ["Ratio", *(f"{ratio:.2f}" for _, (ratio, _) in ratios), f"{mean:.2f}"],
                    ],
                )


def show(samples):
    summary(samples)
    cases(samples)
    for heat in (*(heat for op in OPS for heat in (op, f"{op}, plain")), "tail"):
        by_size(samples, heat)
    for micros in samples.medians("start", "two JVMs").values():
        print(f"Two JVMs launched, joined, through an all-reduce and ended: {micros / 1e6:.2f} s")
