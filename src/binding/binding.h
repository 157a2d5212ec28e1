// computeshader.core: flat functions that return a result, or `nil, kind, message`.
#ifndef CS_BINDING_H
#define CS_BINDING_H

#include "../core/core.h"
#include "module.h"

#pragma GCC visibility push(hidden)

// The start of each of our userdata. The tag's address tells them from anyone else's.
typedef struct {
  const void *null; // LÖVE follows the first word of any userdata that it is given, unless that is null
  const char *tag;
} cs_tagged;

static inline void *cs_to_tagged(lua_State *L, int index, const char *tag) {
  cs_tagged *tagged = lua_touserdata(L, index);
  bool is_ours = tagged && lua_rawlen(L, index) >= sizeof *tagged && tagged->tag == tag;
  return is_ours ? tagged : NULL;
}

// box.c

typedef struct {
  cs_tagged header;
  cs_kind kind;
  cs_object *object; // null once released
  uint64_t serial;   // 0 until a repeater needs to know this userdata again; its address may be reused
  uint64_t likeness; // of a buffer or an image, with the serial: a hash of its type, access and size
} cs_box;

#define CS_ONLY(kind) (1U << (kind))

// Pushes a released userdata, to be filled by cs_box_fill. Made first, so that no failure can leak an object.
cs_box *cs_box_push(lua_State *L, cs_kind kind);
int cs_box_fill(lua_State *L, cs_box *box, void *object, const cs_error *error);
cs_box *cs_to_box(lua_State *L, int index);
// The live object of one of the kinds, or null and an error. Fetch objects after whatever can run a
// finalizer.
void *cs_to_object(lua_State *L, int index, unsigned kinds, cs_error *error);
void cs_open_boxes(lua_State *L);

// bytes.c

typedef struct {
  char *start;
  uint64_t size;
  bool writable;
} cs_bytes;

// Pushes scratch memory that the collector owns.
char *cs_push_block(lua_State *L, uint64_t size);
// A string, a block, or `{address, size}`.
cs_bytes cs_check_bytes(lua_State *L, int index);
// Raises nothing: without memory it pushes nothing and fails.
bool cs_push_string(lua_State *L, const void *bytes, size_t size, cs_error *error);
cs_format cs_check_format(lua_State *L, int index);
void cs_open_bytes(lua_State *L);

// codec.c, pack.c, unpack.c

typedef struct cs_codec cs_codec;

typedef struct {
  const char *name; // of a Lua string that the codec keeps alive
  size_t name_size;
  uint64_t offset;
  const cs_codec *codec;
} cs_codec_field;

// Where the parts of one type lie in memory.
struct cs_codec {
  cs_tagged header;
  enum { CS_CODEC_SCALAR, CS_CODEC_LIST, CS_CODEC_STRUCT, CS_CODEC_BYTES } kind;
  cs_scalar scalar;
  uint64_t size, count, stride;
  const cs_codec *element;
  cs_codec_field fields[];
};

// Stack slots enough for a codec of the deepest type.
enum { CS_CODEC_STACK = 256 };

const cs_codec *cs_to_codec(lua_State *L, int index);
const cs_codec *cs_check_codec(lua_State *L, int index);
// Converts a kernel's argument, which is on top of the stack. It allocates only on the way to an error.
bool cs_pack_argument(lua_State *L, const cs_codec *codec, void *target, cs_error *error);

// interrupt.c

void cs_report_interrupt(lua_State *L, cs_device *device);

// The core listens for Ctrl-C only where it expects to wait long. Elsewhere the sign is the hook that the
// interpreter's handler sets.
static inline bool cs_may_be_interrupted(lua_State *L, const cs_device *device) {
  return device->interrupted || lua_gethookcount(L) == 1;
}

// Comes last in a function that may have waited for that object's device, since it may raise.
static inline void cs_check_interrupt(lua_State *L, void *object) {
  cs_device *device = object ? ((cs_object *)object)->device : NULL;
  if (device && cs_may_be_interrupted(L, device)) cs_report_interrupt(L, device);
}

// The functions of each file.
extern const luaL_Reg cs_box_functions[], cs_bytes_functions[], cs_codec_functions[], cs_pack_functions[],
    cs_unpack_functions[], cs_device_functions[], cs_queue_functions[], cs_event_functions[],
    cs_buffer_functions[], cs_image_functions[], cs_transfer_functions[], cs_program_functions[],
    cs_kernel_functions[], cs_run_functions[], cs_formula_functions[], cs_repeat_functions[],
    cs_repeater_functions[], cs_opencl_functions[], cs_sharing_functions[], cs_interrupt_functions[],
    cs_file_functions[];

static inline void cs_set_triple(lua_State *L, const char *key, const uint64_t values[3]) {
  lua_createtable(L, 3, 0);
  for (size_t axis = 0; axis < 3; axis++) {
    lua_pushinteger(L, (lua_Integer)values[axis]);
    cs_set_entry(L, -2, axis + 1);
  }
  lua_setfield(L, -2, key);
}

static inline uint64_t cs_check_timeout(lua_State *L, int index) {
  lua_Number seconds = luaL_checknumber(L, index);
  return seconds > 0 ? (seconds < 1e9 ? (uint64_t)(seconds * 1e9) : CS_FOREVER) : 0;
}

static inline int cs_push_done(lua_State *L, bool ok, bool done, const cs_error *error) {
  if (!ok) return cs_push_failure(L, error);
  lua_pushboolean(L, done);
  return 1;
}

#pragma GCC visibility pop

#endif
