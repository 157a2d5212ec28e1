// Line editing through libedit, for the REPL. A process has one terminal, so the state is static.
#include "../binding/module.h"

#include <histedit.h>
#include <string.h>

enum { LINES_KEPT = 1000 };

static EditLine *editor;
static History *lines;
static const char *prompt;

static const char *current_prompt(EditLine *unused) {
  (void)unused;
  return prompt;
}

// (the history's file or nil) -> whether the standard streams are a terminal, which can then be read
static int open_editor(lua_State *L) {
  const char *path = luaL_optstring(L, 1, NULL);
  if (!editor && os_has_terminal()) {
    HistEvent event;
    lines = history_init();
    editor = lines ? el_init("computeshader", stdin, stdout, stderr) : NULL;
    if (!editor) return luaL_error(L, "not enough memory");
    history(lines, &event, H_SETSIZE, LINES_KEPT);
    history(lines, &event, H_SETUNIQUE, 1);
    if (path) history(lines, &event, H_LOAD, path);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_PROMPT, current_prompt);
    el_set(editor, EL_HIST, history, lines);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL); // the user's .editrc
  }
  lua_pushboolean(L, editor != NULL);
  return 1;
}

// (prompt, the history's file or nil) -> line; nothing at the end of the input, or after Ctrl-C
static int read_line(lua_State *L) {
  prompt = luaL_checkstring(L, 1);
  const char *path = luaL_optstring(L, 2, NULL);
  int count = 0;
  // libedit would leave the terminal's own editing on until after the prompt, and lose a Ctrl-D typed at
  // once.
  if (editor) el_set(editor, EL_PREP_TERM, 1);
  const char *line = editor ? el_gets(editor, &count) : NULL;
  if (!line) return 0;
  lua_pushlstring(L, line, strcspn(line, "\n"));
  if (lua_rawlen(L, -1) > 0) {
    HistEvent event;
    history(lines, &event, H_ENTER, lua_tostring(L, -1));
    if (path) history(lines, &event, H_SAVE, path);
  }
  return 1;
}

int luaopen_computeshader_editline(lua_State *L) {
  os_pin_module();
  lua_newtable(L);
  luaL_setfuncs(L, (const luaL_Reg[]){{"open", open_editor}, {"read_line", read_line}, {NULL, NULL}}, 0);
  return 1;
}
