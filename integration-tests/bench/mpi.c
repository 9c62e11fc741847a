/* An MPI library as a contestant. */
#define _POSIX_C_SOURCE 200809L

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "loop.h"

float* allocate(size_t bytes) {
  void* memory = NULL;
  if (posix_memalign(&memory, PAGE, bytes) != 0) {
    fprintf(stderr, "cannot allocate %zu bytes\n", bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return memset(memory, 0, bytes);
}

void choose(const char* variant) { (void)variant; }

void call(const struct loop* loop) {
  const void* source = loop->in_place ? MPI_IN_PLACE : loop->input;
  int count = (int)loop->count;
  if (loop->op == ALLREDUCE) {
    MPI_Allreduce(source, loop->output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  } else if (loop->op == ALLGATHER) {
    MPI_Allgather(source, count, MPI_FLOAT, loop->output, count, MPI_FLOAT, MPI_COMM_WORLD);
  } else if (loop->op == REDUCESCATTER) {
    MPI_Reduce_scatter_block(source, loop->output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  } else if (loop->op == BROADCAST) {
    MPI_Bcast(loop->output, count, MPI_FLOAT, 0, MPI_COMM_WORLD); /* Only in place. */
  } else {
    MPI_Alltoall(source, count, MPI_FLOAT, loop->output, count, MPI_FLOAT, MPI_COMM_WORLD);
  }
}
