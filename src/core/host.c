// Large copies on the host. One core moves about a fifth of what the bus to a GPU does, so several share the
// work.
#define _GNU_SOURCE
#include "core.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_THREADS = 8, PAGE = 4096, HUGE_PAGE = 2 << 20 };

typedef struct {
  char *target;
  const char *source; // null to touch each page instead
  size_t size;
} share;

static void *work(void *argument) {
  const share *part = argument;
  if (part->source) return memcpy(part->target, part->source, part->size);
  for (size_t at = 0; at < part->size; at += PAGE)
    part->target[at] = 0;
  return NULL;
}

static size_t thread_count(size_t size) {
  cpu_set_t cores;
  if (size < CS_LARGE_SIZE || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  size_t count = (size_t)CPU_COUNT(&cores);
  if (count > size / HUGE_PAGE) count = size / HUGE_PAGE;
  return count < MOST_THREADS ? count : MOST_THREADS;
}

static void divide(share whole) {
  size_t count = thread_count(whole.size);
  size_t each = whole.size / count / PAGE * PAGE;
  pthread_t threads[MOST_THREADS];
  share parts[MOST_THREADS];
  size_t started = 0;
  for (; started + 1 < count; started++) {
    parts[started] = (share){whole.target, whole.source, each};
    if (pthread_create(&threads[started], NULL, work, &parts[started]) != 0) break;
    whole = (share){whole.target + each, whole.source ? whole.source + each : NULL, whole.size - each};
  }
  work(&whole);
  while (started > 0)
    pthread_join(threads[--started], NULL);
}

void cs_host_copy(void *target, const void *source, size_t size) {
  divide((share){target, source, size});
}

void cs_host_prepare(void *memory, size_t size) {
  if (size < CS_LARGE_SIZE) return;
  size_t skipped = -(uintptr_t)memory % PAGE;
  madvise((char *)memory + skipped, (size - skipped) / PAGE * PAGE, MADV_HUGEPAGE);
  divide((share){memory, NULL, size});
}
