// The jobs of basics.lua, or with an argument those of dispatch.lua, in plain C.
// plain_cl.c and plain_gl.c each give the calls below.
#include "../../src/os/os.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool open_device(void); // returns whether it is a GPU
static void make_buffers(size_t size);
static void run_saxpy(size_t count, unsigned axes, bool swapped, float a);
static void use_kernel(bool second); // there are two, with the same source
static void finish(void);

static void require(bool ok, const char *what) {
  if (ok) return;
  (void)fprintf(stderr, "could not %s\n", what);
  exit(1);
}

static const char *read_source(const char *path) {
  static char text[4096];
  FILE *file = fopen(path, "rb");
  require(file && fread(text, 1, sizeof text - 1, file) && fclose(file) == 0, "read the kernel");
  return text;
}

enum { PLAIN, TWO_AXES, SIZE_CHANGES, BUFFERS_SWAP, IN_TURN, WAITING, FORM_COUNT };
enum { SIZES = 64 };

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median seconds of several rounds, after one to warm up.
static double median(int runs, size_t count, int form) {
  enum { ROUNDS = 9 };
  double seconds[1 + ROUNDS];
  for (int round = 0; round <= ROUNDS; round++) {
    uint64_t start = os_nanoseconds();
    for (int i = 1; i <= runs; i++) {
      if (form == IN_TURN) use_kernel(i % 2);
      run_saxpy(form == SIZE_CHANGES ? count + i % SIZES * count : count, form == TWO_AXES ? 2 : 1,
                form == BUFFERS_SWAP && i % 2, (float)i);
      if (form == WAITING) finish();
    }
    finish();
    seconds[round] = (double)(os_nanoseconds() - start) * 1e-9;
  }
  qsort(seconds + 1, ROUNDS, sizeof *seconds, compare);
  return seconds[1 + ROUNDS / 2];
}

// One figure stands for all the jobs that differ only in how Lua gives their arguments.
static void time_dispatches(int runs) {
  static const struct {
    const char *name;
    int form;
    bool has_source; // dispatch.lua times it with OpenCL C or GLSL too
  } jobs[] = {{"", PLAIN, true},
              {", with options", PLAIN, true},
              {", on two axes", TWO_AXES, true},
              {", with a size that changes", SIZE_CHANGES, true},
              {", with buffers that swap", BUFFERS_SWAP, true},
              {", with a list of arguments", PLAIN, false},
              {", on a given queue", PLAIN, false},
              {", on slices", PLAIN, false},
              {", with an integer that changes", PLAIN, false},
              {", with a vector that changes", PLAIN, false},
              {", with a captured number that changes", PLAIN, false},
              {", in turn with another", IN_TURN, false},
              {", on grids that swap", BUFFERS_SWAP, false},
              {", and a wait for it", WAITING, false}};
  double times[FORM_COUNT];
  make_buffers(sizeof(float) * 256 * SIZES);
  for (int form = 0; form < FORM_COUNT; form++)
    times[form] = median(runs, 256, form) / runs * 1e6;
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
    if (jobs[i].has_source) printf("dispatch%s: %.4g us\n", jobs[i].name, times[jobs[i].form]);
    printf("dispatch of a Lua kernel%s: %.4g us\n", jobs[i].name, times[jobs[i].form]);
  }
}

int main(int argument_count, char **arguments) {
  bool on_gpu = open_device();
  if (argument_count > 1) {
    time_dispatches(on_gpu || strstr(arguments[0], "_cl") ? 1000 : 300);
    return 0;
  }
  size_t count = (size_t)1 << (on_gpu ? 27 : 23);
  make_buffers(count * sizeof(float));
  printf("saxpy: %.4g GB/s\n", 12.0 * (double)count * 20 / median(20, count, PLAIN) / 1e9);
  return 0;
}
