/*
 * What the machine allows: collectives for exactly two ranks on shared memory, with flags and nothing else. They check
 * no argument, signature or peer, and spin for ever. MPI only starts the ranks, maps their memory and gathers times.
 *
 * A request names one of three ways, and the comparison takes the fastest at each size:
 *
 *   staged  copy what the peer needs behind a flag, in one of two alternating posts; one step
 *   direct  read the peer's input between two steps
 *   split   for all-reduce: reduce one half of a chunk and fetch the other, from the last chunk to the first
 */
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "loop.h"

enum { STAGE = 16 << 10, CHUNK = 64 << 10, WINDOWS = 3 };

struct post {
  _Alignas(2 * CACHE_LINE) _Atomic uint64_t step;
  float data[STAGE];
};

struct window {
  char* own;
  char* theirs;
  size_t bytes;
};

static struct window windows[WINDOWS];
static int window_count;
static size_t rank;
static struct post* own_posts;
static struct post* their_posts;
static uint64_t step;
static enum { STAGED, DIRECT, SPLIT } way;

static char* page_aligned(char* memory) { return memory + -(uintptr_t)memory % PAGE; }

static struct window share(size_t bytes) {
  MPI_Win window;
  MPI_Aint size;
  int unit;
  char* own;
  char* theirs;
  MPI_Win_allocate_shared((MPI_Aint)(bytes + PAGE), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  MPI_Win_shared_query(window, 1 - (int)rank, &size, &unit, &theirs);
  memset(own, 0, bytes + PAGE);
  MPI_Barrier(MPI_COMM_WORLD);
  return windows[window_count++] = (struct window){page_aligned(own), page_aligned(theirs), bytes};
}

float* allocate(size_t bytes) {
  if (window_count == 0) {
    int own_rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    rank = (size_t)own_rank;
    struct window posts = share(2 * sizeof(struct post));
    own_posts = (struct post*)posts.own;
    their_posts = (struct post*)posts.theirs;
  }
  return (float*)share(bytes).own;
}

void choose(const char* variant) {
  way = strcmp(variant, "staged") == 0 ? STAGED : strcmp(variant, "direct") == 0 ? DIRECT : SPLIT;
}

/* Returns the same place in the peer's buffer. */
static const float* theirs(const float* own) {
  const struct window* window = windows;
  while ((uintptr_t)own - (uintptr_t)window->own >= window->bytes) {
    window++;
  }
  return (const float*)(window->theirs + ((const char*)own - window->own));
}

static void meet(void) {
  step++;
  atomic_store_explicit(&own_posts[step & 1].step, step, memory_order_release);
  while (atomic_load_explicit(&their_posts[step & 1].step, memory_order_acquire) != step) {
  }
}

static void add(const float* left, const float* right, float* sum, size_t count) {
  for (size_t i = 0; i < count; i++) {
    sum[i] = left[i] + right[i];
  }
}

static void copy(const float* from, float* to, size_t count) {
  if (from != to) {
    memcpy(to, from, count * sizeof(float));
  }
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Returns the block of this rank's input that `reader` needs. */
static const float* block_for(const struct loop* loop, size_t reader) {
  return loop->input + (loop->op == REDUCESCATTER || loop->op == ALLTOALL ? reader * loop->count : 0);
}

/* Makes `count` elements of the result from `at` on, given the peer's part of them. */
static void finish(const struct loop* loop, const float* peers, size_t at, size_t count) {
  const float* own = block_for(loop, rank) + at;
  if (loop->op == ALLREDUCE || loop->op == REDUCESCATTER) {
    add(own, peers, loop->output + at, count);
  } else {
    copy(peers, loop->output + (1 - rank) * loop->count + at, count);
    copy(own, loop->output + rank * loop->count + at, count);
  }
}

static void staged(const struct loop* loop) {
  for (size_t at = 0; at < loop->count; at += STAGE) {
    size_t count = least(STAGE, loop->count - at);
    copy(block_for(loop, 1 - rank) + at, own_posts[(step + 1) & 1].data, count);
    meet();
    finish(loop, their_posts[step & 1].data, at, count);
  }
}

static void direct(const struct loop* loop) {
  bool moved = loop->op == ALLGATHER && loop->in_place;
  const float* peers = theirs(moved ? loop->output + (1 - rank) * loop->count : block_for(loop, rank));
  meet();
  for (size_t end = loop->count; end > 0; end -= least(CHUNK, end)) {
    size_t at = end - least(CHUNK, end);
    finish(loop, peers + at, at, end - at);
  }
  meet();
}

static void split(const struct loop* loop) {
  const float* input = theirs(loop->input);
  const float* output = theirs(loop->output);
  meet();
  for (size_t end = loop->count; end > 0; end -= least(2 * CHUNK, end)) {
    size_t half = least(2 * CHUNK, end) / 2;
    size_t own = end - (2 - rank) * half;
    size_t other = end - (1 + rank) * half;
    add(loop->input + own, input + own, loop->output + own, half);
    meet();
    copy(output + other, loop->output + other, half);
  }
  meet();
}

void call(const struct loop* loop) {
  /* In place, a direct read would race with the peer's writing of its result. */
  bool races = loop->in_place && loop->op != ALLGATHER;
  if (way == SPLIT && loop->op == ALLREDUCE) {
    split(loop);
  } else if (way == STAGED || races) {
    staged(loop);
  } else {
    direct(loop);
  }
}
