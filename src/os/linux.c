// The rest of os.h on Linux, with glibc 2.18 or later.
#ifdef __linux__
#define _GNU_SOURCE
#include "os.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

const char os_name[] = "linux";

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(os_mutex), "os_mutex is too small");

void os_lock(os_mutex *mutex) {
  pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void os_unlock(os_mutex *mutex) {
  pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

void os_once(os_once_flag *flag, void (*work)(void)) {
  pthread_once((pthread_once_t *)flag, work);
}

size_t os_core_count(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

bool os_is_main_thread(void) {
  return syscall(SYS_gettid) == getpid();
}

// The hook for C++'s thread_local destructors. Unlike those of pthread keys, exit() runs them too.
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT(bugprone-reserved-identifier)

static const char in_this_module;

bool os_at_thread_exit(void (*work)(void *argument), void *argument) {
  return __cxa_thread_atexit_impl(work, argument, (void *)&in_this_module) == 0;
}

static void (*fork_handler)(void);

// In a child, NVIDIA's exit handlers destroy the parent's OpenGL contexts. This one comes before them.
static void exit_at_once(int status, void *unused) {
  (void)unused;
  (void)fflush(NULL);
  _exit(status);
}

static void start_child(void) {
  fork_handler();
  on_exit(exit_at_once, NULL);
}

void os_watch_forks(void (*in_child)(void)) {
  fork_handler = in_child;
  pthread_atfork(NULL, NULL, start_child);
}

void os_prefer_huge_pages(void *memory, size_t size) {
  size_t skipped = -(uintptr_t)memory % OS_PAGE_SIZE;
  madvise((char *)memory + skipped, (size - skipped) / OS_PAGE_SIZE * OS_PAGE_SIZE, MADV_HUGEPAGE);
}

void os_trim_heap(void) {
  malloc_trim(0);
}
#endif
