"""Runs every operation on Gloo, and writes each call with its input and result to DIRECTORY/RANK.jsonl.

Run it under torchrun with three ranks. Gloo's order of reduction is its own, so the floats of three members are whole
numbers whose sums and products are exact. Two members have no order to differ in, and get arbitrary floats.
"""

import json
import pathlib
import sys

import torch
import torch.distributed as dist

TYPES = {
    "FP64": torch.float64,
    "FP32": torch.float32,
    "FP16": torch.float16,
    "BF16": torch.bfloat16,
    "INT8": torch.int8,
    "UINT8": torch.uint8,
    "INT32": torch.int32,
    "INT64": torch.int64,
}
REDUCTIONS = {
    "SUM": dist.ReduceOp.SUM,
    "PRODUCT": dist.ReduceOp.PRODUCT,
    "MIN": dist.ReduceOp.MIN,
    "MAX": dist.ReduceOp.MAX,
}
COUNT = 67
ROOT = 1


class Cases:
    """The calls of one group on one type."""

    def __init__(self, members, group, type_name, log):
        self.members, self.group, self.type_name, self.log = members, group, type_name, log
        self.rank, self.size = members.index(dist.get_rank()), len(members)
        self.dtype = TYPES[type_name]

    def draw(self, count):
        if not self.dtype.is_floating_point:
            limits = torch.iinfo(self.dtype)
            return torch.randint(limits.min, limits.max, (count,), dtype=self.dtype)
        return (torch.randn(count, dtype=torch.float64) if self.size == 2 else torch.randint(-6, 7, (count,))).to(
            self.dtype
        )

    def blank(self, count):
        return torch.zeros(count, dtype=self.dtype)

    def record(self, call, source, result, **arguments):
        data = {
            name: tensor.view(torch.uint8).numpy().tobytes().hex() if len(tensor) else ""
            for name, tensor in (("source", source), ("result", result))
        }
        case = {"call": call, "members": self.members, "type": self.type_name, "root": ROOT}
        print(json.dumps(case | arguments | data), file=self.log)

    def reductions(self, name, op):
        source = self.draw(COUNT)
        result = source.clone()
        dist.all_reduce(result, op, self.group)
        self.record("allReduce", source, result, op=name)

        result = source.clone()
        dist.reduce(result, self.members[ROOT], op, self.group)
        self.record("reduce", source, result if self.rank == ROOT else self.blank(0), op=name)

        for counts in ([COUNT] * self.size, self.uneven(0)):
            source, result = self.draw(sum(counts)), self.blank(counts[self.rank])
            dist.reduce_scatter(result, list(source.clone().split(counts)), op, self.group)
            uneven = {"counts": counts} if len(set(counts)) > 1 else {}
            self.record("reduceScatter", source, result, op=name, **uneven)

    def average(self):
        source = self.draw(COUNT)
        result = source.clone()
        dist.all_reduce(result, dist.ReduceOp.AVG, self.group)
        self.record("allReduce", source, result, op="AVERAGE")

    def uneven(self, sender):
        return [(sender + 2 * member + 1) % 5 * 7 for member in range(self.size)]

    def rooted(self):
        root, is_root = self.members[ROOT], self.rank == ROOT
        source = self.draw(COUNT)
        result = source.clone()
        dist.broadcast(result, root, self.group)
        self.record("broadcast", source, result)

        result = self.blank(COUNT * self.size if is_root else 0)
        dist.gather(source, list(result.split(COUNT)) if is_root else None, root, self.group)
        self.record("gather", source, result)

        source, result = self.draw(COUNT * self.size), self.blank(COUNT)
        dist.scatter(result, list(source.split(COUNT)) if is_root else None, root, self.group)
        self.record("scatter", source, result)

    def all_gathers(self):
        source, result = self.draw(COUNT), self.blank(COUNT * self.size)
        dist.all_gather(list(result.split(COUNT)), source, self.group)
        self.record("allGather", source, result)

        # Gloo has no uneven all-gather; it is an all-to-all that sends everyone the same block.
        counts = self.uneven(0)
        source, result = self.draw(counts[self.rank]), self.blank(sum(counts))
        dist.all_to_all_single(result, source.repeat(self.size), counts, [len(source)] * self.size, self.group)
        self.record("allGather", source, result, counts=counts)

    def all_to_alls(self):
        source, result = self.draw(COUNT * self.size), self.blank(COUNT * self.size)
        dist.all_to_all_single(result, source, group=self.group)
        self.record("allToAll", source, result)

        sent = self.uneven(self.rank)
        received = [self.uneven(sender)[self.rank] for sender in range(self.size)]
        source, result = self.draw(sum(sent)), self.blank(sum(received))
        dist.all_to_all_single(result, source, received, sent, self.group)
        self.record("allToAll", source, result, counts=sent, received=received)

    def transfers(self):
        source, result = self.draw(COUNT), self.blank(COUNT)
        following, previous = self.members[(self.rank + 1) % self.size], self.members[self.rank - 1]
        ring = [
            dist.P2POp(dist.isend, source, following, self.group),
            dist.P2POp(dist.irecv, result, previous, self.group),
        ]
        for work in dist.batch_isend_irecv(ring):
            work.wait()
        self.record("exchange", source, result)

        result = self.blank(COUNT if self.rank == 0 else 0)
        if self.rank == ROOT:
            dist.send(source, self.members[0], self.group)
        elif self.rank == 0:
            dist.recv(result, self.members[ROOT], self.group)
        self.record("send", source, result)

    def run(self):
        for name, op in REDUCTIONS.items():
            self.reductions(name, op)
        if self.dtype.is_floating_point:
            self.average()
        self.rooted()
        self.all_gathers()
        self.all_to_alls()
        self.transfers()


def main():
    dist.init_process_group("gloo")
    torch.manual_seed(dist.get_rank())
    with open(pathlib.Path(sys.argv[1], f"{dist.get_rank()}.jsonl"), "w") as log:
        for members in ([0, 1, 2], [0, 2]):
            group = dist.new_group(members)
            if dist.get_rank() in members:
                for type_name in TYPES:
                    Cases(members, group, type_name, log).run()
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
