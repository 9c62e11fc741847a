/*
 * What the machine allows: collectives for exactly two ranks on shared memory, with flags and nothing else. They check
 * no argument, signature or peer, and spin for ever. MPI only starts the ranks, maps their memory and gathers times.
 *
 * A request names one of three ways, and the comparison takes the fastest at each size:
 *
 *   staged  copy what the peer needs to one of two posts, which the ranks swap at every step
 *   direct  read the peer's input between two steps
 *   split   for all-reduce: reduce one half of a chunk and fetch the other, from the last chunk to the first
 *
 * With "-fp16" after the way, the same bytes are added as fp16, by the processor's own conversions where it has them.
 */
#ifdef __F16C__
#include <immintrin.h>
#endif
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "loop.h"

/* Counts of floats. */
enum { ENCLOSED = 30, ONE_SHOT = 8 << 10, STAGE = 32 << 10, CHUNK = 64 << 10, WINDOWS = 3 };

struct post {
  _Alignas(2 * CACHE_LINE) _Atomic uint64_t step;
  float enclosed[ENCLOSED];
  _Alignas(PAGE) float stage[STAGE];
};

struct window {
  char* own;
  char* theirs;
  size_t bytes;
};

static struct window windows[WINDOWS];
static int window_count;
static size_t rank;
static struct post* posts[2];
static uint64_t step;
static enum { STAGED, DIRECT, SPLIT } way;
static bool fp16;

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
    struct window window = share(sizeof(struct post));
    posts[rank] = (struct post*)window.own;
    posts[1 - rank] = (struct post*)window.theirs;
  }
  return (float*)share(bytes).own;
}

void choose(const char* variant) {
  way = strstr(variant, "staged") ? STAGED : strstr(variant, "direct") ? DIRECT : SPLIT;
  fp16 = strstr(variant, "-fp16") != NULL;
}

/* Returns the same place in the peer's buffer. */
static const float* theirs(const float* own) {
  const struct window* window = windows;
  while ((uintptr_t)own - (uintptr_t)window->own >= window->bytes) {
    window++;
  }
  return (const float*)(window->theirs + ((const char*)own - window->own));
}

static struct post* post_of(size_t writer, uint64_t in_step) { return posts[(writer ^ in_step) & 1]; }

static void meet(void) {
  step++;
  atomic_store_explicit(&post_of(rank, step)->step, step, memory_order_release);
  while (atomic_load_explicit(&post_of(1 - rank, step)->step, memory_order_acquire) != step) {
  }
}

/* The count is of floats, and a multiple of four. */
static void add_fp16(const float* left, const float* right, float* sum, size_t count) {
#ifdef __F16C__
  for (size_t i = 0; i < count; i += 4) {
    __m256 a = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(left + i)));
    __m256 b = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(right + i)));
    _mm_storeu_si128((__m128i*)(sum + i), _mm256_cvtps_ph(_mm256_add_ps(a, b), _MM_FROUND_TO_NEAREST_INT));
  }
#else
  for (size_t i = 0; i < 2 * count; i++) {
    ((_Float16*)sum)[i] = ((const _Float16*)left)[i] + ((const _Float16*)right)[i];
  }
#endif
}

static void add(const float* left, const float* right, float* sum, size_t count) {
  if (fp16) {
    add_fp16(left, right, sum, count);
    return;
  }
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

/* Gives the peer `count` elements, and returns those that it gave. */
static const float* swap(const float* given, size_t count) {
  struct post* own = post_of(rank, step + 1);
  copy(given, count <= ENCLOSED ? own->enclosed : own->stage, count);
  meet();
  const struct post* other = post_of(1 - rank, step);
  return count <= ENCLOSED ? other->enclosed : other->stage;
}

static void staged(const struct loop* loop) {
  for (size_t end = loop->count; end > 0; end -= least(STAGE, end)) {
    size_t at = end - least(STAGE, end);
    finish(loop, swap(block_for(loop, 1 - rank) + at, end - at), at, end - at);
  }
}

static void staged_halves(const struct loop* loop) {
  for (size_t end = loop->count; end > 0; end -= least(2 * STAGE, end)) {
    size_t half = least(2 * STAGE, end) / 2;
    size_t own = end - (2 - rank) * half;
    size_t other = end - (1 + rank) * half;
    finish(loop, swap(loop->input + other, half), own, half);
    copy(swap(loop->output + own, half), loop->output + other, half);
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
  } else if (way == STAGED && loop->op == ALLREDUCE && loop->count > ONE_SHOT) {
    staged_halves(loop);
  } else if (way == STAGED || races) {
    staged(loop);
  } else {
    direct(loop);
  }
}
