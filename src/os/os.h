// Every call that belongs to one operating system. Each file of this folder is empty on other systems.
// They are linked into every C module, so each module has its own copy of any state in them.
#ifndef CS_OS_H
#define CS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

extern const char os_name[];

// Time

// On a clock that never goes back.
uint64_t os_nanoseconds(void);
void os_sleep(uint64_t nanoseconds);
void os_yield(void);

// Threads

// Room for the system's own types. Both are ready for use when they are all zeros.
typedef struct {
  uint64_t opaque[8];
} os_mutex;
typedef struct {
  uint64_t opaque;
} os_once_flag;

// The caller sets the first two fields, and keeps the struct in place until it has joined the thread.
typedef struct {
  void (*work)(void *argument);
  void *argument;
  uintptr_t handle;
} os_thread;

void os_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);
void os_once(os_once_flag *flag, void (*work)(void));
bool os_thread_start(os_thread *thread);
void os_thread_join(os_thread *thread);
// The cores that this process may use; at least 1.
size_t os_core_count(void);
bool os_is_main_thread(void);
// Calls `work` when this thread ends. If the thread ends the process, `work` precedes every atexit handler.
bool os_at_thread_exit(void (*work)(void *argument), void *argument);

// Processes

uint64_t os_process_id(void);
// From now on, a forked child calls `in_child` at once, and skips the exit handlers of its parent.
void os_watch_forks(void (*in_child)(void));

// The terminal and Ctrl-C

// Whether the standard input and output are both one.
bool os_has_terminal(void);

// `hear` runs in a signal handler or on another thread, so it may only store to memory.
typedef struct {
  void (*hear)(void *argument);
  void *argument;
} os_listener;

// The program's own handler still runs, after `hear`. If the program has none, Ctrl-C ends the process as
// usual, and this may return false and listen to nothing.
bool os_listen_for_interrupt(os_listener *listener);
void os_stop_listening(os_listener *listener);

// Memory

enum { OS_PAGE_SIZE = 4096 }; // the smallest that any system has

// Both are hints, which a system may ignore.
void os_prefer_huge_pages(void *memory, size_t size);
void os_trim_heap(void);

// Files

// A path is UTF-8. On Windows, one that is not is taken to be in the system's code page. Failures set errno.
FILE *os_open_file(const char *path, const char *mode);
// Renames `source` to `target`, which may exist.
bool os_replace_file(const char *target, const char *source);
void os_remove_file(const char *path);

// Libraries

// Both return null if there is none. A library is never unloaded.
void *os_load_library(const char *name);
void *os_find_loaded_library(const char *name);
// With a null `library` it searches everything that the process has loaded.
void *os_find_symbol(void *library, const char *name);
// Keeps the calling module loaded, since drivers' threads and exit handlers outlive lua_close.
void os_pin_module(void);

#pragma GCC visibility pop

#endif
