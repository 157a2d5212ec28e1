// What plain Lua cannot do: threads and fork.
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
typedef HANDLE pthread_t;
#define pthread_create(thread, options, work, job)                                                           \
  (*(thread) = CreateThread(NULL, 8 << 20, (void *)(work), job, 0, NULL))
#define pthread_join(thread, result) WaitForSingleObject(thread, INFINITE)
#else
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { THREADS = 2 };

typedef struct {
  const char *code;
  char result[512];
} job;

static void *run_state(void *argument) {
  job *work = argument;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  if (luaL_loadstring(L, work->code) == 0) lua_pcall(L, 0, 1, 0);
  (void)snprintf(work->result, sizeof work->result, "%s", lua_tostring(L, -1));
  lua_close(L);
  return NULL;
}

// (code, code) -> the string that each returned or raised, in a Lua state and a thread of its own
int process_threads(lua_State *L) {
  job jobs[THREADS] = {{.code = luaL_checkstring(L, 1)}, {.code = luaL_checkstring(L, 2)}};
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, run_state, &jobs[i]);
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    lua_pushstring(L, jobs[i].result);
  }
  return THREADS;
}

#ifndef _WIN32
// () -> nothing in the child; in the parent, the child's status once it has ended
int process_fork(lua_State *L) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) return 0;
  waitpid(child, &status, 0);
  lua_pushinteger(L, status);
  return 1;
}
#endif
