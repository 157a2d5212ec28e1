// The format is that of RFC 1951, section 3.2.7.
#include "huffman.h"

#include <stdbool.h>
#include <stdlib.h>

// Four codes of at most LONGEST bits fit into one word, with the bits that were left over.
enum { END_OF_BLOCK = 256, SYMBOLS = 257, LONGEST = 14, BLOCK_SIZE = 64 << 10 };

typedef struct {
  uint8_t *next;
  uint64_t bits;
  unsigned count;
} writer;

typedef struct {
  uint16_t bits, length;
} code;

typedef struct {
  uint32_t weight;
  uint16_t symbol, parent;
} node;

static inline void add(writer *out, code value) {
  out->bits |= (uint64_t)value.bits << out->count;
  out->count += value.length;
}

// Stores a whole word, which is quicker than choosing among its bytes.
static inline void flush(writer *out) {
#pragma GCC unroll 8
  for (int i = 0; i < 8; i++)
    out->next[i] = (uint8_t)(out->bits >> 8 * i);
  out->next += out->count / 8;
  out->bits >>= out->count / 8 * 8;
  out->count %= 8;
}

static void put(writer *out, unsigned bits, unsigned length) {
  add(out, (code){bits, length});
  flush(out);
}

// Deflate sends a code's highest bit first, and everything else the other way round.
static unsigned reversed(unsigned bits, unsigned length) {
  unsigned result = 0;
  for (unsigned i = 0; i < length; i++)
    result = result << 1 | (bits >> i & 1);
  return result;
}

static int by_weight(const void *a, const void *b) {
  const node *left = a;
  const node *right = b;
  if (left->weight == right->weight) return left->symbol - right->symbol;
  return left->weight < right->weight ? -1 : 1;
}

// The leaves come first, lightest first. Each new branch is at least as heavy as the last, so the lightest
// node is always at the front of the leaves or of the branches. Returns whether no code is too long.
static bool set_lengths(code codes[SYMBOLS], node *nodes, unsigned leaves) {
  unsigned root = 2 * leaves - 2;
  for (unsigned made = leaves, leaf = 0, branch = leaves; made <= root; made++) {
    nodes[made].weight = 0;
    for (int side = 0; side < 2; side++) {
      bool takes_leaf = leaf < leaves && (branch == made || nodes[leaf].weight <= nodes[branch].weight);
      node *child = &nodes[takes_leaf ? leaf++ : branch++];
      child->parent = made;
      nodes[made].weight += child->weight;
    }
  }
  uint16_t depths[2 * SYMBOLS] = {0};
  for (unsigned i = root; i-- > 0;) {
    depths[i] = depths[nodes[i].parent] + 1;
    if (depths[i] > LONGEST) return false;
    if (i < leaves) codes[nodes[i].symbol].length = depths[i];
  }
  return true;
}

static void choose_codes(code codes[SYMBOLS], const uint8_t *source, size_t size) {
  // With one count for each symbol, equal neighbours would wait for each other.
  uint32_t counts[4][SYMBOLS] = {[0][END_OF_BLOCK] = 1};
  for (size_t i = 0; i < size; i++)
    counts[i % 4][source[i]]++;
  node nodes[2 * SYMBOLS] = {0};
  unsigned leaves = 0;
  for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
    uint32_t weight = counts[0][symbol] + counts[1][symbol] + counts[2][symbol] + counts[3][symbol];
    if (weight) nodes[leaves++] = (node){.weight = weight, .symbol = symbol};
  }
  qsort(nodes, leaves, sizeof *nodes, by_weight);
  // Making the rarest symbols less rare flattens the tree.
  for (uint32_t least = 2; !set_lengths(codes, nodes, leaves); least *= 2) {
    for (unsigned i = 0; i < leaves && nodes[i].weight < least; i++)
      nodes[i].weight = least;
  }
  for (unsigned length = 1, next = 0; length <= LONGEST; length++, next *= 2) {
    for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
      if (codes[symbol].length == length) codes[symbol].bits = reversed(next++, length);
    }
  }
}

// The lengths are sent as plain numbers of four bits. Some decoders insist on two distance codes.
static void put_header(writer *out, const code codes[SYMBOLS]) {
  enum { DYNAMIC_BLOCK = 2 << 1, DISTANCES = 2, LENGTH_CODES = 19, REPEAT_CODES = 3 };
  put(out, DYNAMIC_BLOCK, 3);
  put(out, SYMBOLS - 257, 5);
  put(out, DISTANCES - 1, 5);
  put(out, LENGTH_CODES - 4, 4);
  for (int i = 0; i < LENGTH_CODES; i++)
    put(out, i < REPEAT_CODES ? 0 : 4, 3);
  for (int i = 0; i < SYMBOLS + DISTANCES; i++)
    put(out, reversed(i < SYMBOLS ? codes[i].length : 1, 4), 4);
}

static writer put_block(writer out, const uint8_t *source, size_t size) {
  code codes[SYMBOLS] = {0};
  choose_codes(codes, source, size);
  put_header(&out, codes);
  writer body = out; // whose address stays here, so that it can live in registers
  size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    add(&body, codes[source[i]]);
    add(&body, codes[source[i + 1]]);
    add(&body, codes[source[i + 2]]);
    add(&body, codes[source[i + 3]]);
    flush(&body);
  }
  for (; i < size; i++)
    add(&body, codes[source[i]]);
  add(&body, codes[END_OF_BLOCK]);
  flush(&body);
  return body;
}

size_t cs_huffman_deflate(uint8_t *target, const uint8_t *source, size_t size) {
  writer out = {.next = target};
  for (size_t done = 0; done < size; done += BLOCK_SIZE)
    out = put_block(out, source + done, size - done < BLOCK_SIZE ? size - done : BLOCK_SIZE);
  // An empty stored block, which begins on a whole byte.
  put(&out, 0, 3);
  put(&out, 0, (8 - out.count) % 8);
  put(&out, 0, 16);
  put(&out, 0xFFFF, 16);
  return out.next - target;
}
