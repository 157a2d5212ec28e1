#include "cl.h"

#include <string.h>

#define TRIPLE(values) ((size_t[]){(values)[0], (values)[1], (values)[2]})

static bool is_image(const cs_region *region) {
  return region->memory->object.kind == CS_IMAGE;
}

static cl_mem handle_of(const cs_region *region) {
  return region->memory->object.state;
}

static char *host_of(const cs_region *region) {
  return (char *)region->memory->host + region->origin[0];
}

static bool enqueue_read(cs_queue *queue, const cs_region *source, void *target, cl_bool blocking,
                         cs_error *error) {
  if (cl_is_padded(source->memory))
    return cl_read_padded(queue, source, (cl_pixels){.host = target, .blocking = blocking}, error);
  cl_command_queue commands = queue->object.state;
  cl_int status = is_image(source)
                      ? clEnqueueReadImage(commands, handle_of(source), blocking, TRIPLE(source->origin),
                                           TRIPLE(source->size), 0, 0, target, 0, NULL, cl_next_event(queue))
                      : clEnqueueReadBuffer(commands, handle_of(source), blocking, source->origin[0],
                                            source->size[0], target, 0, NULL, cl_next_event(queue));
  return cl_check_wait(status, "read from the device", error);
}

static bool enqueue_write(cs_queue *queue, const cs_region *target, const void *source, cl_bool blocking,
                          cs_error *error) {
  if (cl_is_padded(target->memory))
    return cl_write_padded(queue, target, (cl_pixels){.host = (void *)source, .blocking = blocking}, error);
  cl_command_queue commands = queue->object.state;
  cl_int status = is_image(target)
                      ? clEnqueueWriteImage(commands, handle_of(target), blocking, TRIPLE(target->origin),
                                            TRIPLE(target->size), 0, 0, source, 0, NULL, cl_next_event(queue))
                      : clEnqueueWriteBuffer(commands, handle_of(target), blocking, target->origin[0],
                                             target->size[0], source, 0, NULL, cl_next_event(queue));
  return cl_check(status, "write to the device", error);
}

bool cl_read(cs_queue *queue, const cs_region *source, void *target, cs_error *error) {
  return enqueue_read(queue, source, target, CL_TRUE, error);
}

bool cl_write(cs_queue *queue, const cs_region *target, const void *source, cs_error *error) {
  return enqueue_write(queue, target, source, CL_TRUE, error);
}

bool cl_copy(cs_queue *queue, const cs_region *target, const cs_region *source, cs_error *error) {
  if (target->memory->host) return enqueue_read(queue, source, host_of(target), CL_FALSE, error);
  if (source->memory->host) return enqueue_write(queue, target, host_of(source), CL_FALSE, error);
  cl_command_queue commands = queue->object.state;
  cl_mem from = handle_of(source);
  cl_mem to = handle_of(target);
  if (cl_is_padded(source->memory) && !is_image(target))
    return cl_read_padded(queue, source, (cl_pixels){.buffer = to, .offset = target->origin[0]}, error);
  if (cl_is_padded(target->memory) && !is_image(source))
    return cl_write_padded(queue, target, (cl_pixels){.buffer = from, .offset = source->origin[0]}, error);
  if (cl_copied_by_kernel(queue, target, source)) return true;
  cl_event *event = cl_next_event(queue);
  cl_int status;
  if (is_image(source) && is_image(target)) {
    status = clEnqueueCopyImage(commands, from, to, TRIPLE(source->origin), TRIPLE(target->origin),
                                TRIPLE(source->size), 0, NULL, event);
  } else if (is_image(source)) {
    status = clEnqueueCopyImageToBuffer(commands, from, to, TRIPLE(source->origin), TRIPLE(source->size),
                                        target->origin[0], 0, NULL, event);
  } else if (is_image(target)) {
    status = clEnqueueCopyBufferToImage(commands, from, to, source->origin[0], TRIPLE(target->origin),
                                        TRIPLE(target->size), 0, NULL, event);
  } else {
    status = clEnqueueCopyBuffer(commands, from, to, source->origin[0], target->origin[0], source->size[0], 0,
                                 NULL, event);
  }
  return cl_check(status, "copy", error);
}

enum { WIDE = 16 };

// Drivers store one pattern at a time, so a long one is faster. On PoCL a single byte is faster still.
static bool fill_span(cs_queue *queue, cl_mem buffer, uint64_t start, uint64_t end,
                      const unsigned char wide[WIDE], size_t size, cs_error *error) {
  if ((start | end) % WIDE == 0) size = WIDE;
  if (cs_is_cpu(queue->object.device) && memcmp(wide, wide + 1, WIDE - 1) == 0) size = 1;
  return start == end || cl_check(clEnqueueFillBuffer(queue->object.state, buffer, wide, size, start,
                                                      end - start, 0, NULL, cl_next_event(queue)),
                                  "fill a buffer", error);
}

// A large range is worth a command of its own for each ragged end.
bool cl_fill(cs_queue *queue, const cs_region *target, const void *pattern, size_t size, cs_error *error) {
  enum { SPLIT_SIZE = 32 << 20 };
  unsigned char wide[WIDE];
  for (size_t at = 0; at < WIDE; at += size)
    memcpy(wide + at, pattern, size);
  uint64_t start = target->origin[0];
  uint64_t end = start + target->size[0];
  bool splits = end - start >= SPLIT_SIZE;
  uint64_t inner_start = splits ? (start + WIDE - 1) / WIDE * WIDE : start;
  uint64_t inner_end = splits ? end / WIDE * WIDE : end;
  return fill_span(queue, handle_of(target), inner_start, inner_end, wide, size, error) &&
         fill_span(queue, handle_of(target), start, inner_start, wide, size, error) &&
         fill_span(queue, handle_of(target), inner_end, end, wide, size, error);
}

// OpenCL takes a colour and not a pixel. A normalised value is moved a quarter step from zero, so that it
// comes out the same whether the driver rounds or truncates. PoCL's way is slow.
bool cl_clear_image(cs_queue *queue, const cs_region *target, const cs_pixel *pixel, bool *done,
                    cs_error *error) {
  *done = !cs_is_cpu(queue->object.device) && !cl_is_padded(target->memory);
  if (!*done) return true;
  cs_scalar scalar = target->memory->format.scalar;
  double step = scalar == CS_UNORM8    ? 0x1p-8
                : scalar == CS_UNORM16 ? 0x1p-16
                : scalar == CS_SNORM8  ? 0x1p-7
                : scalar == CS_SNORM16 ? 0x1p-15
                                       : 0;
  union {
    cl_float real;
    cl_uint whole;
  } colour[4];
  for (size_t i = 0; i < 4; i++) {
    double value = pixel->channels[i];
    if (cs_is_integer(scalar)) {
      colour[i].whole = (cl_uint)(int64_t)value;
    } else {
      colour[i].real = (cl_float)(step ? value + (value < 0 ? -step : step) / 4 : value);
    }
  }
  if (target->memory->dimensions == 3) {
    *done = cl_cleared_by_kernel(queue, target, colour);
    return true;
  }
  return cl_check(clEnqueueFillImage(queue->object.state, handle_of(target), colour, TRIPLE(target->origin),
                                     TRIPLE(target->size), 0, NULL, cl_next_event(queue)),
                  "clear an image", error);
}
