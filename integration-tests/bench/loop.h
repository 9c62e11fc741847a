/* What the timed loop needs of a contestant in C. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CACHE_LINE = 64, PAGE = 4096 };

enum op { ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL, BROADCAST, OPS };

struct loop {
  enum op op;
  bool in_place;
  bool touch;
  /* The elements of one block, and of each whole buffer. */
  size_t count;
  size_t input_count;
  size_t output_count;
  float* input;
  float* output;
  /* What was read is what is written next, so that the compiler can drop neither. */
  unsigned char carried;
};

/* Returns zeroed memory. All ranks call it together. */
float* allocate(size_t bytes);

/* Takes the last word of a request. */
void choose(const char* variant);

void call(const struct loop* loop);
