// Deflate blocks of Huffman codes alone, with no matches. They suit the noise that is left of a filtered
// picture, on which zlib spends four times as long for the same size.
#ifndef CS_PNG_HUFFMAN_H
#define CS_PNG_HUFFMAN_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// The room that cs_huffman_deflate needs, and more than zlib does.
static inline size_t cs_deflate_bound(size_t size) {
  return size + size / 4 + 256;
}

// Writes blocks that end on a whole byte, none of them the stream's last. Returns their size.
size_t cs_huffman_deflate(uint8_t *target, const uint8_t *source, size_t size);

#pragma GCC visibility pop

#endif
