// The rest of os.h on macOS. Its pthread types are not ready when they are all zeros, so others stand in.
#ifdef __APPLE__
#include "os.h"

#include <dispatch/dispatch.h>
#include <os/lock.h>
#include <pthread.h>
#include <unistd.h>

const char os_name[] = "macos";

void os_lock(os_mutex *mutex) {
  os_unfair_lock_lock((os_unfair_lock_t)mutex);
}

void os_unlock(os_mutex *mutex) {
  os_unfair_lock_unlock((os_unfair_lock_t)mutex);
}

static void call(void *work) {
  (*(void (**)(void))work)();
}

void os_once(os_once_flag *flag, void (*work)(void)) {
  dispatch_once_f((dispatch_once_t *)flag, &work, call);
}

size_t os_core_count(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? (size_t)count : 1;
}

bool os_is_main_thread(void) {
  return pthread_main_np();
}

// The hook for C++'s thread_local destructors. Unlike those of pthread keys, exit() runs them too.
extern void _tlv_atexit(void (*)(void *), void *);

bool os_at_thread_exit(void (*work)(void *argument), void *argument) {
  _tlv_atexit(work, argument);
  return true;
}

void os_watch_forks(void (*in_child)(void)) {
  pthread_atfork(NULL, NULL, in_child);
}

void os_prefer_huge_pages(void *memory, size_t size) {
  (void)memory, (void)size;
}

void os_trim_heap(void) {}
#endif
