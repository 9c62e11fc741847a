// The entry points. A block is a lane, and has a multiple of 32 threads. After a change here or in a header, run
// scripts/build-ptx.
#include "collectives.cuh"
#include "exchange.cuh"
#include "local_fold.cu"

using namespace muster;

KERNEL(muster_move, Call) { run_move(parameters); }

KERNEL(muster_reduce, Call) { run_reduce(parameters); }

KERNEL(muster_packets, Call) { run_packets(parameters); }

// A launch copies all its parameters, so the usual batch does not pay for the longest.
KERNEL(muster_exchange, Exchange<32>) { run_exchange(parameters.group, parameters.transfers, parameters.size); }

KERNEL(muster_long_exchange, Exchange<1000>) { run_exchange(parameters.group, parameters.transfers, parameters.size); }

// Writes this member's token to every workspace, and reads theirs. It does not wait; the hosts compare afterwards.
KERNEL(muster_probe, Group) {
  u32 member = threadIdx.x;
  if (member >= parameters.size) return;
  Address own = parameters.workspaces[parameters.rank], theirs = parameters.workspaces[member];
  store_relaxed(theirs + workspace::kTokensWritten + 8 * parameters.rank, load_relaxed(own + workspace::kToken));
  store_relaxed(own + workspace::kTokensRead + 8 * member, load_relaxed(theirs + workspace::kToken));
}
