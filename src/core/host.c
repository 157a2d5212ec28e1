// Large copies on the host. One core moves about a fifth of what the bus to a GPU does, so several share the
// work.
#include "core.h"

enum { MAX_THREADS = 8, MIN_CHUNK_SIZE = 768 << 10, HUGE_PAGE_SIZE = 2 << 20 };

typedef struct {
  char *target;
  const char *source; // null to touch each page instead
  size_t size;
} chunk;

static void work(void *argument) {
  const chunk *part = argument;
  if (part->source) memcpy(part->target, part->source, part->size);
  for (size_t at = 0; !part->source && at < part->size; at += OS_PAGE_SIZE)
    part->target[at] = 0;
}

static void work_in_parallel(chunk rest) {
  size_t count = os_core_count();
  if (count > rest.size / MIN_CHUNK_SIZE) count = rest.size / MIN_CHUNK_SIZE;
  if (count > MAX_THREADS) count = MAX_THREADS;
  size_t each = rest.size / count / OS_PAGE_SIZE * OS_PAGE_SIZE;
  os_thread threads[MAX_THREADS];
  chunk parts[MAX_THREADS];
  size_t started = 0;
  for (; started + 1 < count; started++) {
    parts[started] = (chunk){rest.target, rest.source, each};
    threads[started] = (os_thread){.work = work, .argument = &parts[started]};
    if (!os_thread_start(&threads[started])) break;
    rest = (chunk){rest.target + each, rest.source ? rest.source + each : NULL, rest.size - each};
  }
  work(&rest);
  while (started > 0)
    os_thread_join(&threads[--started]);
}

void cs_host_copy(void *target, const void *source, size_t size) {
  if (size < CS_PARALLEL_SIZE) {
    memcpy(target, source, size);
  } else {
    work_in_parallel((chunk){target, source, size});
  }
}

void cs_host_prepare(void *memory, size_t size) {
  if (size < HUGE_PAGE_SIZE) return;
  os_prefer_huge_pages(memory, size);
  work_in_parallel((chunk){memory, NULL, size});
}
