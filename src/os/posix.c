// The part of os.h that Linux and macOS share.
#ifndef _WIN32
#define _GNU_SOURCE
#include "os.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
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

static void *run_thread(void *argument) {
  const os_thread *thread = argument;
  thread->work(thread->argument);
  return NULL;
}

bool os_thread_start(os_thread *thread) {
  return pthread_create((pthread_t *)&thread->handle, NULL, run_thread, thread) == 0;
}

void os_thread_join(os_thread *thread) {
  pthread_join(*(pthread_t *)&thread->handle, NULL);
}

uint64_t os_process_id(void) {
  return (uint64_t)getpid();
}

bool os_has_terminal(void) {
  return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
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

FILE *os_open_file(const char *path, const char *mode) {
  return fopen(path, mode);
}

bool os_replace_file(const char *target, const char *source) {
  return rename(source, target) == 0;
}

void os_remove_file(const char *path) {
  (void)remove(path);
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
  static const char in_this_module;
  Dl_info module;
  if (dladdr(&in_this_module, &module)) dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
#endif
