// os.h on Windows 7 and later, but for files. It does not assume that the interpreter shares our C runtime.
#ifdef _WIN32
#include "os.h"

#include <stdlib.h>
#include <windows.h>
// These need windows.h first.
#include <psapi.h>
#include <tlhelp32.h>

enum { SECOND = 1000000000, MILLISECOND = 1000000 };

const char os_name[] = "windows";

uint64_t os_nanoseconds(void) {
  LARGE_INTEGER now, frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  uint64_t ticks = (uint64_t)now.QuadPart, rate = (uint64_t)frequency.QuadPart;
  return ticks / rate * SECOND + ticks % rate * SECOND / rate;
}

// Sleep takes up to 16 ms however little it is asked for, and the precise timer of Windows 10 half of one.
void os_sleep(uint64_t nanoseconds) {
  enum { SHORTEST = 100000, TIMER_UNIT = 100, HIGH_RESOLUTION = 2 };
  if (nanoseconds < SHORTEST) {
    os_yield();
    return;
  }
  HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
  LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(nanoseconds / TIMER_UNIT)};
  if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE)) {
    WaitForSingleObject(timer, INFINITE);
  } else {
    Sleep((DWORD)(nanoseconds / MILLISECOND));
  }
  if (timer) CloseHandle(timer);
}

void os_yield(void) {
  SwitchToThread();
}

void os_lock(os_mutex *mutex) {
  AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void os_unlock(os_mutex *mutex) {
  ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void os_once(os_once_flag *flag, void (*work)(void)) {
  BOOL is_first = FALSE;
  if (!InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL) || !is_first) return;
  work();
  InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
}

static DWORD WINAPI run_thread(void *argument) {
  const os_thread *thread = argument;
  thread->work(thread->argument);
  return 0;
}

// Drivers' compilers run on these threads, and need more stack than Windows gives by default.
bool os_thread_start(os_thread *thread) {
  enum { STACK_SIZE = 8 << 20 };
  thread->handle =
      (uintptr_t)CreateThread(NULL, STACK_SIZE, run_thread, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return thread->handle;
}

void os_thread_join(os_thread *thread) {
  WaitForSingleObject((HANDLE)thread->handle, INFINITE);
  CloseHandle((HANDLE)thread->handle);
}

size_t os_core_count(void) {
  DWORD_PTR ours = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &ours, &all);
  return ours ? (size_t)__builtin_popcountll(ours) : 1;
}

// Windows lists a process's threads in the order of their creation.
static DWORD main_thread;

static void find_main_thread(void) {
  HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  if (threads == INVALID_HANDLE_VALUE) return;
  THREADENTRY32 entry = {.dwSize = sizeof entry};
  for (BOOL more = Thread32First(threads, &entry); more && !main_thread;
       more = Thread32Next(threads, &entry)) {
    if (entry.th32OwnerProcessID == GetCurrentProcessId()) main_thread = entry.th32ThreadID;
  }
  CloseHandle(threads);
}

bool os_is_main_thread(void) {
  static os_once_flag once;
  os_once(&once, find_main_thread);
  return GetCurrentThreadId() == main_thread;
}

typedef struct exit_work {
  void (*work)(void *argument);
  void *argument;
  struct exit_work *next;
} exit_work;

static DWORD exit_slot; // holds each thread's list

// Once ExitProcess has begun, the drivers' threads are dead, and waiting for them would never end.
static void WINAPI run_exit_work(void *first) {
  BOOLEAN(WINAPI * is_ending)
  (void) = os_find_symbol(os_find_loaded_library("ntdll.dll"), "RtlDllShutdownInProgress");
  if (is_ending && is_ending()) return;
  for (exit_work *entry = first, *next; entry; entry = next) {
    next = entry->next;
    entry->work(entry->argument);
    free(entry);
  }
}

static int run_before_exit(void) {
  void *first = FlsGetValue(exit_slot);
  FlsSetValue(exit_slot, NULL);
  run_exit_work(first);
  return 0;
}

// A DLL's own atexit handlers run too late. The program's run in time, and it has one of these two runtimes.
static void register_with_runtimes(void) {
  static const char *const hooks[][2] = {{"msvcrt.dll", "_onexit"}, {"ucrtbase.dll", "_crt_atexit"}};
  for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
    void *runtime = os_find_loaded_library(hooks[i][0]);
    void (*add)(int (*)(void)) = runtime ? os_find_symbol(runtime, hooks[i][1]) : NULL;
    if (add) add(run_before_exit);
  }
}

static void start_watching_exits(void) {
  exit_slot = FlsAlloc(run_exit_work);
  if (exit_slot != FLS_OUT_OF_INDEXES) register_with_runtimes();
}

bool os_at_thread_exit(void (*work)(void *argument), void *argument) {
  static os_once_flag once;
  os_once(&once, start_watching_exits);
  exit_work *entry = exit_slot == FLS_OUT_OF_INDEXES ? NULL : malloc(sizeof *entry);
  if (!entry) return false;
  *entry = (exit_work){work, argument, FlsGetValue(exit_slot)};
  // Handlers run last first, and this work must precede what other modules have registered meanwhile.
  if (entry->next && os_is_main_thread()) register_with_runtimes();
  if (FlsSetValue(exit_slot, entry)) return true;
  free(entry);
  return false;
}

uint64_t os_process_id(void) {
  return GetCurrentProcessId();
}

void os_watch_forks(void (*in_child)(void)) {
  (void)in_child;
}

bool os_has_terminal(void) {
  DWORD mode;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) &&
         GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode);
}

// Windows starts a thread for Ctrl-C, which calls the newest handler first and the program's after it.
enum { MAX_LISTENERS = 32 };
static os_listener *listeners[MAX_LISTENERS];
static HANDLE interrupting_thread;
static os_mutex listeners_lock;

static BOOL WINAPI handle_interrupt(DWORD event) {
  if (event != CTRL_C_EVENT) return FALSE;
  os_lock(&listeners_lock);
  for (size_t i = 0; i < MAX_LISTENERS; i++) {
    if (!listeners[i]) continue;
    listeners[i]->hear(listeners[i]->argument);
    if (!interrupting_thread) interrupting_thread = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
  }
  os_unlock(&listeners_lock);
  return FALSE;
}

static void add_handler(void) {
  SetConsoleCtrlHandler(handle_interrupt, TRUE);
}

bool os_listen_for_interrupt(os_listener *listener) {
  static os_once_flag once;
  os_once(&once, add_handler);
  os_lock(&listeners_lock);
  size_t place = 0;
  while (place < MAX_LISTENERS && listeners[place])
    place++;
  if (place < MAX_LISTENERS) listeners[place] = listener;
  os_unlock(&listeners_lock);
  return place < MAX_LISTENERS;
}

// A listener that has heard goes on only when the program's handler has run too, as it does after a signal.
void os_stop_listening(os_listener *listener) {
  enum { MOST_MILLISECONDS = 2000 };
  os_lock(&listeners_lock);
  for (size_t i = 0; i < MAX_LISTENERS; i++) {
    if (listeners[i] == listener) listeners[i] = NULL;
  }
  HANDLE thread = interrupting_thread;
  interrupting_thread = NULL;
  os_unlock(&listeners_lock);
  if (!thread) return;
  WaitForSingleObject(thread, MOST_MILLISECONDS);
  CloseHandle(thread);
}

// Large pages need a privilege that users lack.
void os_prefer_huge_pages(void *memory, size_t size) {
  (void)memory, (void)size;
}

void os_trim_heap(void) {}

void *os_load_library(const char *name) {
  return LoadLibraryA(name);
}

void *os_find_loaded_library(const char *name) {
  HMODULE library = NULL;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN, name, &library);
  return library;
}

void *os_find_symbol(void *library, const char *name) {
  enum { MAX_MODULES = 1024 };
  if (library) return (void *)GetProcAddress(library, name);
  HMODULE modules[MAX_MODULES];
  DWORD size = 0;
  void *symbol = NULL;
  K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
  for (size_t i = 0; i < size / sizeof *modules && i < MAX_MODULES && !symbol; i++)
    symbol = (void *)GetProcAddress(modules[i], name);
  return symbol;
}

void os_pin_module(void) {
  HMODULE module;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (const char *)&exit_slot, &module);
}
#endif
