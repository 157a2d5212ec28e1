// PNG files, as byte strings. libspng reads them. Samples are 8 or 16 bits, in the host's byte order.
#include "../binding/module.h"
#include "encode.h"

#include <spng.h>

static int push_spng_failure(lua_State *L, int status) {
  cs_error error;
  cs_describe(&error, status == SPNG_EMEM ? CS_ERROR_MEMORY : CS_ERROR_IO, "%s", spng_strerror(status));
  return cs_push_failure(L, &error);
}

static void *push_memory(lua_State *L, size_t size) {
  enum { LARGE_SIZE = 4 << 20 };
  void *memory = lua_newuserdata(L, size);
  if (size >= LARGE_SIZE) os_prefer_huge_pages(memory, size);
  return memory;
}

static int start_decoding(spng_ctx *decoder, const char *file, size_t size, struct spng_ihdr *header) {
  enum { LARGEST_METADATA = 64 << 20 };
  if (!decoder) return SPNG_EMEM;
  int status = spng_set_chunk_limits(decoder, LARGEST_METADATA, LARGEST_METADATA);
  if (!status) status = spng_set_png_buffer(decoder, file, size);
  return status ? status : spng_get_ihdr(decoder, header);
}

// (the start of a file) -> width, height, bits, whether it is grey with no alpha
static int header(lua_State *L) {
  size_t size;
  const char *file = luaL_checklstring(L, 1, &size);
  struct spng_ihdr found;
  spng_ctx *decoder = spng_ctx_new(0);
  int status = start_decoding(decoder, file, size, &found);
  spng_ctx_free(decoder);
  if (status) return push_spng_failure(L, status);
  lua_pushinteger(L, found.width);
  lua_pushinteger(L, found.height);
  lua_pushinteger(L, found.bit_depth);
  lua_pushboolean(L, found.color_type == SPNG_COLOR_TYPE_GRAYSCALE);
  return 4;
}

// (file, bits, size of the result, whether to keep the file's channels) -> a userdata of samples, else RGBA
static int decode(lua_State *L) {
  size_t size;
  const char *file = luaL_checklstring(L, 1, &size);
  int format = cs_check_size(L, 2) == 16 ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8;
  if (lua_toboolean(L, 4)) format = SPNG_FMT_PNG;
  size_t pixels_size = cs_check_size(L, 3);
  void *pixels = push_memory(L, pixels_size);
  struct spng_ihdr found;
  spng_ctx *decoder = spng_ctx_new(0);
  int status = start_decoding(decoder, file, size, &found);
  if (!status) status = spng_decode_image(decoder, pixels, pixels_size, format, SPNG_DECODE_TRNS);
  if (!status) status = spng_decode_chunks(decoder); // finds a file that is cut short after its pixels
  spng_ctx_free(decoder);
  if (status) return push_spng_failure(L, status);
  return 1;
}

// (the samples' address, width, height, 1, 3 or 4 channels, bits, the samples' owner) -> file
static int encode(lua_State *L) {
  cs_png_image image = {lua_touserdata(L, 1), cs_check_size(L, 2), cs_check_size(L, 3), cs_check_size(L, 4),
                        cs_check_size(L, 5)};
  luaL_argcheck(L, image.samples && image.width && image.height, 1, "no image");
  uint8_t *file = push_memory(L, cs_png_bound(&image));
  size_t size = cs_png_encode(&image, file);
  if (!size) return push_spng_failure(L, SPNG_EMEM);
  lua_pushlstring(L, (const char *)file, size);
  return 1;
}

int luaopen_computeshader_png(lua_State *L) {
  lua_newtable(L);
  luaL_setfuncs(
      L, (const luaL_Reg[]){{"header", header}, {"decode", decode}, {"encode", encode}, {NULL, NULL}}, 0);
  return 1;
}
