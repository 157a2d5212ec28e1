// os.h on Linux, with glibc.
#define _GNU_SOURCE
#include "os.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

uint64_t os_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void os_sleep(uint64_t nanoseconds) {
  nanosleep(&(struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)}, NULL);
}

void os_yield(void) {
  sched_yield();
}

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

static void *run_thread(void *argument) {
  const os_thread *thread = argument;
  thread->work(thread->argument);
  return NULL;
}

bool os_thread_start(os_thread *thread) {
  return pthread_create(&thread->handle, NULL, run_thread, thread) == 0;
}

void os_thread_join(os_thread *thread) {
  pthread_join(thread->handle, NULL);
}

size_t os_core_count(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

bool os_is_main_thread(void) {
  return gettid() == getpid();
}

// The hook for C++'s thread_local destructors. Unlike those of pthread keys, exit() runs them too.
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT(bugprone-reserved-identifier)

static const char in_this_module;

bool os_at_thread_exit(void (*work)(void *argument), void *argument) {
  return __cxa_thread_atexit_impl(work, argument, (void *)&in_this_module) == 0;
}

uint64_t os_process_id(void) {
  return (uint64_t)getpid();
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

// The interpreters set their handler anew for each chunk, so ours stands in front of it only during a wait.
enum { MAX_LISTENERS = 32 };
static os_listener *_Atomic listeners[MAX_LISTENERS];
static atomic_int running_handlers;
static size_t listener_count;
static struct sigaction programs_action;
static os_mutex listeners_lock;

static void handle_interrupt(int number, siginfo_t *info, void *context) {
  running_handlers++;
  for (size_t i = 0; i < MAX_LISTENERS; i++) {
    const os_listener *listener = listeners[i];
    if (listener) listener->hear(listener->argument);
  }
  running_handlers--;
  if (programs_action.sa_flags & SA_SIGINFO) {
    programs_action.sa_sigaction(number, info, context);
  } else {
    programs_action.sa_handler(number);
  }
}

static bool take_over_interrupts(void) {
  struct sigaction action;
  if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return false;
  if (action.sa_sigaction == handle_interrupt) return true;
  programs_action = action;
  action.sa_sigaction = handle_interrupt;
  action.sa_flags |= SA_SIGINFO;
  return sigaction(SIGINT, &action, NULL) == 0;
}

bool os_listen_for_interrupt(os_listener *listener) {
  os_lock(&listeners_lock);
  bool listens = listener_count < MAX_LISTENERS && take_over_interrupts();
  size_t place = 0;
  while (listens && listeners[place])
    place++;
  if (listens) listeners[place] = listener;
  listener_count += listens;
  os_unlock(&listeners_lock);
  return listens;
}

void os_stop_listening(os_listener *listener) {
  os_lock(&listeners_lock);
  for (size_t i = 0; i < MAX_LISTENERS; i++) {
    if (listeners[i] == listener) listeners[i] = NULL;
  }
  // If the program's handler has run, it may have set another action, which then stays.
  struct sigaction action;
  if (--listener_count == 0 && sigaction(SIGINT, &programs_action, &action) == 0 &&
      action.sa_sigaction != handle_interrupt) {
    sigaction(SIGINT, &action, NULL);
  }
  os_unlock(&listeners_lock);
  while (running_handlers > 0)
    sched_yield();
}

void os_prefer_huge_pages(void *memory, size_t size) {
  size_t skipped = -(uintptr_t)memory % OS_PAGE_SIZE;
  madvise((char *)memory + skipped, (size - skipped) / OS_PAGE_SIZE * OS_PAGE_SIZE, MADV_HUGEPAGE);
}

void os_trim_heap(void) {
  malloc_trim(0);
}

void *os_load_library(const char *name) {
  return dlopen(name, RTLD_LAZY);
}

void *os_find_loaded_library(const char *name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

void *os_find_symbol(void *library, const char *name) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}

void os_pin_module(void) {
  Dl_info module;
  if (dladdr(&in_this_module, &module)) dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
