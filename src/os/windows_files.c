// The files of os.h on Windows, whose paths are UTF-16.
#ifdef _WIN32
#include "os.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

enum { LONGEST_PATH = 32768 };

// A path of more than 259 characters must be absolute, with this prefix.
static wchar_t *lengthen(wchar_t *path) {
  static const wchar_t drive[] = L"\\\\?\\", server[] = L"\\\\?\\UNC";
  enum { ROOM = sizeof server / sizeof *server };
  DWORD length = GetFullPathNameW(path, 0, NULL, NULL);
  wchar_t *full = length > MAX_PATH && wcsncmp(path, drive, wcslen(drive)) != 0
                      ? calloc(ROOM + length, sizeof *full)
                      : NULL;
  if (!full) return path;
  GetFullPathNameW(path, length, full + ROOM, NULL);
  free(path);
  bool is_on_server = full[ROOM] == L'\\';
  const wchar_t *rest = full + ROOM + is_on_server;
  wcscpy(full, is_on_server ? server : drive);
  wmemmove(full + wcslen(full), rest, wcslen(rest) + 1);
  return full;
}

// From malloc. The interpreters get their arguments and variables in the code page, so a path may be in that.
static wchar_t *widen(const char *path) {
  UINT page = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0) ? CP_UTF8 : CP_ACP;
  int length = MultiByteToWideChar(page, 0, path, -1, NULL, 0);
  wchar_t *wide = length > 0 && length < LONGEST_PATH ? calloc((size_t)length, sizeof *wide) : NULL;
  if (!wide) {
    errno = length < LONGEST_PATH ? ENOMEM : ENAMETOOLONG;
    return NULL;
  }
  MultiByteToWideChar(page, 0, path, -1, wide, length);
  return lengthen(wide);
}

// Windows says only that access to a folder is denied.
static bool is_folder(const wchar_t *path) {
  DWORD attributes = GetFileAttributesW(path);
  return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
}

FILE *os_open_file(const char *path, const char *mode) {
  wchar_t *wide = widen(path);
  if (!wide) return NULL;
  FILE *file = _wfopen(wide, mode[0] == 'w' ? L"wbN" : L"rbN"); // N keeps it from child processes
  int failure = !file && is_folder(wide) ? EISDIR : errno;
  free(wide);
  errno = failure;
  return file;
}

// A virus scanner or a viewer may hold either file for a moment, and Windows then refuses to rename.
static int replace(const wchar_t *target, const wchar_t *source) {
  enum { TRIES = 10, PAUSE_MILLISECONDS = 20 };
  for (int i = 0; i < TRIES; i++) {
    if (MoveFileExW(source, target, MOVEFILE_REPLACE_EXISTING)) return 0;
    DWORD reason = GetLastError();
    if (is_folder(target)) return EISDIR;
    if (reason != ERROR_ACCESS_DENIED && reason != ERROR_SHARING_VIOLATION) return EINVAL;
    Sleep(PAUSE_MILLISECONDS);
  }
  return EACCES;
}

bool os_replace_file(const char *target, const char *source) {
  wchar_t *to = widen(target), *from = widen(source);
  int failure = to && from ? replace(to, from) : ENOMEM;
  free(to);
  free(from);
  errno = failure;
  return !failure;
}

void os_remove_file(const char *path) {
  wchar_t *wide = widen(path);
  if (wide) DeleteFileW(wide);
  free(wide);
}
#endif
