// The rows are cut into bands, which the cores deflate side by side. Each band ends on a whole byte, so that
// together they are one zlib stream. Their size is fixed, so that every machine writes the same file.
#include "encode.h"

#include "../os/os.h"
#include "huffman.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { BAND_BYTES = 1 << 20, MOST_THREADS = 16, LANES = 16, CHUNK_START = 8, CHUNK_EXTRA = 12, MARGIN = 128 };

// PNG's codes. Paeth's filter is left out: it is several times slower, and seldom better.
typedef enum { NONE, SUB, UP, AVERAGE } filter;

typedef struct {
  filter filter;
  int strategy; // one of zlib's
} method;

typedef struct {
  size_t size; // of its chunk; 0 if it failed
  uLong adler;
} band_result;

typedef struct {
  const cs_png_image *image;
  size_t pixel_size, row_size, band_rows, band_count, band_room;
  uint8_t *chunks; // band_room for each band
  band_result *results;
  atomic_size_t next_band;
} job;

// A row has a pixel of zeros before it, and slack after it so that filters can take LANES bytes at a time.
typedef struct {
  const job *job;
  z_stream stream;
  uint8_t *row, *above;
  uint8_t *filtered; // a band of rows, each after the code of its filter
} worker;

static job plan(const cs_png_image *image) {
  size_t pixel_size = image->channels * image->bits / 8;
  size_t row_size = pixel_size * image->width;
  size_t band_rows = BAND_BYTES / row_size + 1;
  band_rows = band_rows < image->height ? band_rows : image->height;
  size_t band_size = band_rows * (row_size + 1);
  return (job){.image = image,
               .pixel_size = pixel_size,
               .row_size = row_size,
               .band_rows = band_rows,
               .band_count = (image->height + band_rows - 1) / band_rows,
               .band_room = cs_deflate_bound(band_size) + CHUNK_EXTRA};
}

static void put_word(uint8_t *target, uint32_t word) {
  for (int i = 0; i < 4; i++)
    target[i] = (uint8_t)(word >> (24 - 8 * i));
}

// Frames the `size` bytes that lie at CHUNK_START, and returns the size of the whole chunk.
static size_t finish_chunk(uint8_t *chunk, const char type[4], size_t size) {
  put_word(chunk, size);
  memcpy(chunk + 4, type, 4);
  put_word(chunk + CHUNK_START + size, crc32_z(0, chunk + 4, size + 4));
  return size + CHUNK_EXTRA;
}

static size_t put_chunk(uint8_t *chunk, const char type[4], const uint8_t *data, size_t size) {
  memcpy(chunk + CHUNK_START, data, size);
  return finish_chunk(chunk, type, size);
}

static void load_row(const job *job, uint8_t *target, size_t y) {
  const uint8_t *source = job->image->samples + y * job->row_size;
  size_t size = job->row_size;
  if (job->image->bits == 8) {
    memcpy(target, source, size);
    return;
  }
  for (size_t i = 0; i < size; i += 2) {
    uint16_t sample;
    memcpy(&sample, source + i, sizeof sample);
    target[i] = sample >> 8;
    target[i + 1] = (uint8_t)sample;
  }
}

// Subtracts the mean of two rows, which may be one row twice. The inner loop becomes vector instructions.
static void subtract(uint8_t *restrict target, const uint8_t *restrict row, const uint8_t *restrict a,
                     const uint8_t *restrict b, size_t size) {
  for (size_t start = 0; start < size; start += LANES) {
    for (size_t lane = 0; lane < LANES; lane++) {
      size_t i = start + lane;
      target[i] = (uint8_t)(row[i] - ((a[i] & b[i]) + ((a[i] ^ b[i]) >> 1)));
    }
  }
}

static void filter_rows(worker *self, filter kind, size_t first, size_t count) {
  const job *job = self->job;
  if (first > 0) {
    load_row(job, self->row, first - 1);
  } else {
    memset(self->row, 0, job->row_size);
  }
  uint8_t *target = self->filtered;
  for (size_t y = first; y < first + count; y++, target += job->row_size) {
    uint8_t *row = self->above;
    const uint8_t *left = row - job->pixel_size;
    const uint8_t *above = self->above = self->row;
    self->row = row;
    *target++ = kind;
    load_row(job, kind == NONE ? target : row, y);
    if (kind != NONE)
      subtract(target, row, kind == UP ? above : left, kind == SUB ? left : above, job->row_size);
  }
}

// Filters rows, deflates them into a band's room, and returns the bytes written, or 0 on failure.
static size_t deflate_rows(worker *self, method how, size_t first, size_t count, uint8_t *target) {
  size_t size = count * (self->job->row_size + 1);
  filter_rows(self, how.filter, first, count);
  if (how.strategy == Z_HUFFMAN_ONLY) return cs_huffman_deflate(target, self->filtered, size);
  z_stream *stream = &self->stream;
  if (deflateReset(stream) != Z_OK) return 0;
  stream->next_out = target;
  stream->avail_out = cs_deflate_bound(size);
  if (deflateParams(stream, Z_BEST_SPEED, how.strategy) != Z_OK) return 0;
  stream->next_in = self->filtered;
  stream->avail_in = size;
  return deflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out ? stream->next_out - target : 0;
}

// No method is best for all pictures, so several are tried on a few rows from the middle of the band. Huffman
// codes alone suit noise, run lengths suit flat shapes, and a search for matches suits patterns.
static method choose_method(worker *self, size_t first, size_t count, uint8_t *scratch) {
  enum { SAMPLED_SHARE = 96, HUFFMAN_HEADER = 140 };
  size_t rows = (count + SAMPLED_SHARE - 1) / SAMPLED_SHARE;
  first += (count - rows) / 2;
  method quick = {SUB, Z_HUFFMAN_ONLY};
  size_t quick_size = SIZE_MAX;
  for (filter kind = SUB; kind <= AVERAGE; kind++) {
    size_t size = deflate_rows(self, (method){kind, Z_HUFFMAN_ONLY}, first, rows, scratch);
    size -= HUFFMAN_HEADER * (count - rows) / count; // the sample bears only its share of that
    if (size < quick_size) {
      quick_size = size;
      quick.filter = kind;
    }
  }
  const method others[] = {
      {SUB, Z_RLE}, {UP, Z_RLE}, {quick.filter, Z_DEFAULT_STRATEGY}, {NONE, Z_DEFAULT_STRATEGY}};
  size_t sizes[sizeof others / sizeof *others];
  size_t best = 0;
  for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
    sizes[i] = deflate_rows(self, others[i], first, rows, scratch);
    if (sizes[i] < sizes[best]) best = i;
  }
  // Speed is worth a quarter more bytes, but never more than the first of the others, the usual quick choice.
  return quick_size <= sizes[0] && quick_size <= sizes[best] + sizes[best] / 4 ? quick : others[best];
}

static void encode_band(worker *self, size_t band) {
  const job *job = self->job;
  size_t first = band * job->band_rows;
  size_t count = band + 1 < job->band_count ? job->band_rows : job->image->height - first;
  uint8_t *chunk = job->chunks + band * job->band_room;
  band_result *result = &job->results[band];
  size_t size =
      deflate_rows(self, choose_method(self, first, count, chunk), first, count, chunk + CHUNK_START);
  result->adler = adler32_z(adler32(0, NULL, 0), self->filtered, count * (job->row_size + 1));
  result->size = size ? finish_chunk(chunk, "IDAT", size) : 0;
}

static void encode_bands(void *argument) {
  enum { RAW_STREAM = -MAX_WBITS, MEMORY_LEVEL = 8 };
  job *job = argument;
  worker self = {.job = job};
  size_t room = job->row_size + 2 * (size_t)LANES;
  uint8_t *rows = calloc(2 + job->band_rows, room);
  if (rows && deflateInit2(&self.stream, Z_BEST_SPEED, Z_DEFLATED, RAW_STREAM, MEMORY_LEVEL, Z_RLE) == Z_OK) {
    self.row = rows + LANES;
    self.above = self.row + room;
    self.filtered = rows + 2 * room;
    for (size_t band = job->next_band++; band < job->band_count; band = job->next_band++)
      encode_band(&self, band);
    deflateEnd(&self.stream);
  }
  free(rows);
}

static void encode_on_all_cores(job *job) {
  os_thread threads[MOST_THREADS];
  size_t started = 0;
  for (size_t cores = os_core_count();
       started + 1 < cores && started + 1 < job->band_count && started < MOST_THREADS; started++) {
    threads[started] = (os_thread){.work = encode_bands, .argument = job};
    if (!os_thread_start(&threads[started])) break;
  }
  encode_bands(job);
  while (started > 0)
    os_thread_join(&threads[--started]);
}

static size_t put_header(uint8_t *file, const cs_png_image *image) {
  static const uint8_t signature[] = {137, 'P', 'N', 'G', '\r', '\n', 26, '\n'};
  static const uint8_t colour_types[] = {[1] = 0, [3] = 2, [4] = 6};
  static const uint8_t zlib_header[] = {0x78, 0x01};
  uint8_t header[13] = {[8] = image->bits, [9] = colour_types[image->channels]};
  put_word(header, image->width);
  put_word(header + 4, image->height);
  memcpy(file, signature, sizeof signature);
  size_t size = sizeof signature + put_chunk(file + sizeof signature, "IHDR", header, sizeof header);
  return size + put_chunk(file + size, "IDAT", zlib_header, sizeof zlib_header);
}

size_t cs_png_bound(const cs_png_image *image) {
  job job = plan(image);
  return job.band_count * job.band_room + 2 * (size_t)MARGIN;
}

size_t cs_png_encode(const cs_png_image *image, uint8_t *file) {
  job job = plan(image);
  job.chunks = file + MARGIN;
  job.results = calloc(job.band_count, sizeof *job.results);
  if (!job.results) return 0;
  encode_on_all_cores(&job);
  size_t size = put_header(file, image);
  uLong adler = adler32(0, NULL, 0);
  size_t band = 0;
  for (size_t rows_left = image->height; band < job.band_count && job.results[band].size; band++) {
    size_t rows = rows_left < job.band_rows ? rows_left : job.band_rows;
    memmove(file + size, job.chunks + band * job.band_room, job.results[band].size);
    size += job.results[band].size;
    adler = adler32_combine(adler, job.results[band].adler, (z_off_t)(rows * (job.row_size + 1)));
    rows_left -= rows;
  }
  free(job.results);
  if (band < job.band_count) return 0;
  uint8_t ending[6] = {3, 0}; // an empty last block, and then the checksum
  put_word(ending + 2, adler);
  size += put_chunk(file + size, "IDAT", ending, sizeof ending);
  return size + finish_chunk(file + size, "IEND", 0);
}
