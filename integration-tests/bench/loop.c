/*
 * The C side of the comparison: the loop of `muster bench` on fp32, run on request. contestants.py describes the
 * requests. iterate, write_lines and read_lines mirror the command's TimedLoop; keep them alike.
 *
 * It is linked with mpi.c or unchecked.c.
 *
 * Usage: PROGRAM PIPE_PREFIX MOST_BYTES
 */
#include "loop.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PERIOD = 8191 };

static const char* const NAMES[OPS] = {"allreduce", "allgather", "reducescatter", "alltoall", "broadcast"};

static int rank;
static int ranks;

/* In place, MPI leaves a reduce-scatter's result at the start of the buffer, where NCCL has it in the rank's block. */
static struct loop lay_out(enum op op, size_t bytes, bool in_place, bool touch, float* source, float* destination) {
  size_t all = bytes / sizeof(float);
  size_t blocks = op == ALLREDUCE || op == BROADCAST ? 1 : (size_t)ranks;
  size_t count = all / blocks;
  all = count * blocks;
  float* input = !in_place ? source : op == ALLGATHER ? destination + (size_t)rank * count : destination;
  return (struct loop){
      op,    in_place,    touch, count, op == ALLGATHER ? count : all, op == REDUCESCATTER ? count : all,
      input, destination, 0,
  };
}

static void write_lines(void* memory, size_t size, unsigned char value) {
  unsigned char* bytes = memory;
  for (size_t at = 0; at < size; at += CACHE_LINE) {
    bytes[at] = value;
  }
}

static unsigned char read_lines(const void* memory, size_t size) {
  const unsigned char* bytes = memory;
  unsigned sum = 0;
  for (size_t at = 0; at < size; at += CACHE_LINE) {
    sum += bytes[at];
  }
  return (unsigned char)sum;
}

static void iterate(struct loop* loop, int iterations) {
  for (int i = 0; i < iterations; i++) {
    if (loop->touch) {
      write_lines(loop->input, loop->input_count * sizeof(float), loop->carried);
    }
    call(loop);
    if (loop->touch) {
      loop->carried = read_lines(loop->output, loop->output_count * sizeof(float));
    }
  }
}

/* Small whole numbers, whose sum is exact in any order. */
static float value(size_t of_rank, size_t index) { return (float)(1 + index % PERIOD + of_rank); }

static void fill(const struct loop* loop) {
  for (size_t i = 0; i < loop->input_count; i++) {
    loop->input[i] = value((size_t)rank, i);
  }
}

static long count_wrong(const struct loop* loop) {
  memset(loop->output, 0, loop->output_count * sizeof(float));
  fill(loop);
  call(loop);
  bool reduces = loop->op == ALLREDUCE || loop->op == REDUCESCATTER;
  size_t start = loop->op == REDUCESCATTER || loop->op == ALLTOALL ? (size_t)rank * loop->count : 0;
  long wrong = 0;
  for (size_t block = 0; block < loop->output_count / loop->count; block++) {
    for (size_t i = 0; i < loop->count; i++) {
      float own = value(block, start + i);
      float expected = reduces ? own * (float)ranks + (float)(ranks * (ranks - 1) / 2) : own;
      wrong += loop->output[block * loop->count + i] != expected;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return wrong;
}

static int by_value(const void* left, const void* right) {
  double a = *(const double*)left;
  double b = *(const double*)right;
  return (a > b) - (a < b);
}

static double seconds_at(double percentile, struct loop* loop, int iterations) {
  double seconds[iterations];
  double last = MPI_Wtime();
  for (int i = 0; i < iterations; i++) {
    iterate(loop, 1);
    double now = MPI_Wtime();
    seconds[i] = now - last;
    last = now;
  }
  qsort(seconds, (size_t)iterations, sizeof(double), by_value);
  return seconds[(int)ceil(percentile / 100 * iterations) - 1];
}

/* Returns the mean over the ranks of the microseconds that an iteration takes. */
static double measure(struct loop* loop, int iterations, double percentile) {
  iterate(loop, 1 + iterations / 8);
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds;
  if (percentile > 0) {
    seconds = seconds_at(percentile, loop, iterations);
  } else {
    double start = MPI_Wtime();
    iterate(loop, iterations);
    seconds = (MPI_Wtime() - start) / iterations;
  }
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return seconds * 1e6 / ranks;
}

static enum op op_named(const char* name) {
  enum op op = ALLREDUCE;
  while (op < OPS - 1 && strcmp(name, NAMES[op]) != 0) {
    op++;
  }
  return op;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char path[PAGE];
  snprintf(path, sizeof path, "%s%d", argc == 3 ? argv[1] : "", rank);
  FILE* requests = fopen(path, "r");
  if (argc != 3 || requests == NULL) {
    fprintf(stderr, "usage: %s PIPE_PREFIX MOST_BYTES\n", argv[0]);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  float* source = allocate(strtoull(argv[2], NULL, 10));
  float* destination = allocate(strtoull(argv[2], NULL, 10));

  char name[32];
  char variant[32];
  size_t bytes;
  int in_place;
  int touch;
  int check;
  int iterations;
  int percentile;
  while (fscanf(requests, "%31s %zu %d %d %d %d %d %31s", name, &bytes, &in_place, &touch, &check, &iterations,
                &percentile, variant) == 8) {
    choose(variant);
    struct loop loop = lay_out(op_named(name), bytes, in_place, touch, source, destination);
    if (check && count_wrong(&loop) != 0) {
      fprintf(stderr, "%s gave wrong elements at %zu bytes\n", name, bytes);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double micros = measure(&loop, iterations, percentile);
    if (rank == 0) {
      printf("%.4f\n", micros);
      fflush(stdout);
    }
  }
  MPI_Finalize();
  return 0;
}
