// PNG files, as byte strings, through libspng. Samples are 8 or 16 bits, in the host's byte order.
#include "../binding/module.h"

#include <spng.h>
#include <stdlib.h>

static int push_spng_failure(lua_State *L, int status) {
  cs_error error;
  cs_describe(&error, status == SPNG_EMEM ? CS_ERROR_MEMORY : CS_ERROR_IO, "%s", spng_strerror(status));
  return cs_push_failure(L, &error);
}

static int start_decoding(spng_ctx *decoder, const char *file, size_t size, struct spng_ihdr *header) {
  enum { LARGEST_METADATA = 64 << 20 };
  if (!decoder) return SPNG_EMEM;
  int status = spng_set_chunk_limits(decoder, LARGEST_METADATA, LARGEST_METADATA);
  if (!status) status = spng_set_png_buffer(decoder, file, size);
  return status ? status : spng_get_ihdr(decoder, header);
}

// (the start of a file) -> width, height, bits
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
  return 3;
}

// (file, bits, size of the result) -> RGBA samples
static int decode(lua_State *L) {
  size_t size;
  const char *file = luaL_checklstring(L, 1, &size);
  int format = cs_check_size(L, 2) == 16 ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8;
  size_t pixels_size = cs_check_size(L, 3);
  void *pixels = lua_newuserdata(L, pixels_size);
  struct spng_ihdr found;
  spng_ctx *decoder = spng_ctx_new(0);
  int status = start_decoding(decoder, file, size, &found);
  if (!status) status = spng_decode_image(decoder, pixels, pixels_size, format, SPNG_DECODE_TRNS);
  if (!status) status = spng_decode_chunks(decoder); // finds a file that is cut short after its pixels
  spng_ctx_free(decoder);
  if (status) return push_spng_failure(L, status);
  lua_pushlstring(L, pixels, pixels_size);
  return 1;
}

typedef struct {
  char *bytes;
  size_t size;
} encoded;

static int push_encoded(lua_State *L) {
  const encoded *file = lua_touserdata(L, 1);
  lua_pushlstring(L, file->bytes, file->size);
  return 1;
}

// (samples, width, height, 1, 3 or 4 channels, bits) -> file
static int encode(lua_State *L) {
  size_t size;
  const char *pixels = luaL_checklstring(L, 1, &size);
  uint64_t channels = cs_check_size(L, 4);
  struct spng_ihdr shape = {.width = cs_check_size(L, 2),
                            .height = cs_check_size(L, 3),
                            .bit_depth = cs_check_size(L, 5),
                            .color_type = channels == 1   ? SPNG_COLOR_TYPE_GRAYSCALE
                                          : channels == 3 ? SPNG_COLOR_TYPE_TRUECOLOR
                                                          : SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  encoded file = {0};
  lua_pushcfunction(L, push_encoded);
  lua_pushlightuserdata(L, &file);
  spng_ctx *encoder = spng_ctx_new(SPNG_CTX_ENCODER);
  int status = encoder ? spng_set_option(encoder, SPNG_ENCODE_TO_BUFFER, 1) : SPNG_EMEM;
  if (!status) status = spng_set_ihdr(encoder, &shape);
  if (!status) status = spng_encode_image(encoder, pixels, size, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  if (!status) file.bytes = spng_get_png_buffer(encoder, &file.size, &status);
  spng_ctx_free(encoder);
  if (!status && lua_pcall(L, 1, 1, 0) != 0) status = SPNG_EMEM;
  free(file.bytes);
  return status ? push_spng_failure(L, status) : 1;
}

int luaopen_computeshader_png(lua_State *L) {
  lua_newtable(L);
  luaL_setfuncs(
      L, (const luaL_Reg[]){{"header", header}, {"decode", decode}, {"encode", encode}, {NULL, NULL}}, 0);
  return 1;
}
