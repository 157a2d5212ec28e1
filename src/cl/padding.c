// Images of a format that the driver lacks. Every driver has the formats of four channels, so such an image
// is stored in one of those, with zeros and an alpha of 1 in the channels that it should not have.
#include "cl.h"

enum { CHANNELS = 4 };

#define TRIPLE(values) ((size_t[]){(values)[0], (values)[1], (values)[2]})
#define ROWS(width, count) ((size_t[]){width, count, 1})

static const size_t start[3];

void cl_pad_format(cs_device *device, cs_format format, unsigned dimensions) {
  cl_device_state *state = device->object.state;
  state->is_padded[dimensions == 3][format.scalar][format.channels - 1] = state->has_padding = true;
}

bool cl_is_padded(const cs_memory *memory) {
  if (memory->object.kind != CS_IMAGE || (memory->share && !memory->share->mirror)) return false;
  return cl_state_of(&memory->object)
      ->is_padded[memory->dimensions == 3][memory->format.scalar][memory->format.channels - 1];
}

static size_t stored_size(const cs_region *region) {
  return (size_t)region->memory->cell_size / region->memory->format.channels * CHANNELS;
}

static size_t pixel_count(const cs_region *region) {
  return region->size[0] * region->size[1] * region->size[2];
}

// A buffer for the region's stored pixels. Once released, it lasts until the commands that use it have run.
static cl_mem new_scratch(const cs_region *region, cl_int *status) {
  return clCreateBuffer(cl_state_of(&region->memory->object)->context, CL_MEM_READ_WRITE,
                        pixel_count(region) * stored_size(region), NULL, status);
}

static cl_mem fetch_pixels(cs_queue *queue, const cs_region *region, cl_int *status) {
  cl_mem scratch = new_scratch(region, status);
  if (*status != CL_SUCCESS) return NULL;
  *status = clEnqueueCopyImageToBuffer(queue->object.state, region->memory->object.state, scratch,
                                       TRIPLE(region->origin), TRIPLE(region->size), 0, 0, NULL,
                                       cl_next_event(queue));
  return scratch;
}

static cl_mem blank_pixels(cs_queue *queue, const cs_region *region, cl_int *status) {
  static const union {
    cl_uchar bytes[CHANNELS];
    cl_ushort shorts[CHANNELS];
    cl_uint words[CHANNELS];
    cl_float floats[CHANNELS];
  } blanks[CS_SCALAR_COUNT] = {
      [CS_UNORM8].bytes[3] = 0xFF,  [CS_UINT8].bytes[3] = 1,     [CS_UNORM16].shorts[3] = 0xFFFF,
      [CS_HALF].shorts[3] = 0x3C00, [CS_INT].words[3] = 1,       [CS_UINT].words[3] = 1,
      [CS_FLOAT].floats[3] = 1,     [CS_SNORM8].bytes[3] = 0x7F, [CS_SNORM16].shorts[3] = 0x7FFF,
      [CS_INT8].bytes[3] = 1,       [CS_INT16].shorts[3] = 1,    [CS_UINT16].shorts[3] = 1};
  cl_mem scratch = new_scratch(region, status);
  if (*status != CL_SUCCESS) return NULL;
  size_t size = stored_size(region);
  *status = clEnqueueFillBuffer(queue->object.state, scratch, &blanks[region->memory->format.scalar], size, 0,
                                pixel_count(region) * size, 0, NULL, cl_next_event(queue));
  return scratch;
}

static bool finish(cl_mem scratch, cl_int status, cs_error *error) {
  if (scratch) clReleaseMemObject(scratch);
  return cl_check(status, "convert an image's pixels", error);
}

// To the commands that move rectangles, each pixel is a row. `tight` is a buffer or host memory.
bool cl_read_padded(cs_queue *queue, const cs_region *source, cl_pixels tight, cs_error *error) {
  cl_command_queue commands = queue->object.state;
  size_t size = source->memory->cell_size;
  const size_t *rows = ROWS(size, pixel_count(source));
  cl_int status;
  cl_mem scratch = fetch_pixels(queue, source, &status);
  if (status == CL_SUCCESS && tight.host) {
    status =
        clEnqueueReadBufferRect(commands, scratch, tight.blocking, start, start, rows, stored_size(source), 0,
                                size, 0, tight.host, 0, NULL, cl_next_event(queue));
  } else if (status == CL_SUCCESS) {
    status = clEnqueueCopyBufferRect(commands, scratch, tight.buffer, start, (size_t[3]){tight.offset}, rows,
                                     stored_size(source), 0, size, 0, 0, NULL, cl_next_event(queue));
  }
  return finish(scratch, status, error);
}

static bool store_pixels(cs_queue *queue, const cs_region *target, cl_pixels source, size_t stride,
                         cs_error *error) {
  cl_command_queue commands = queue->object.state;
  const size_t *rows = ROWS(target->memory->cell_size, pixel_count(target));
  cl_int status;
  cl_mem scratch = blank_pixels(queue, target, &status);
  if (status == CL_SUCCESS && source.host) {
    status =
        clEnqueueWriteBufferRect(commands, scratch, source.blocking, start, start, rows, stored_size(target),
                                 0, stride, 0, source.host, 0, NULL, cl_next_event(queue));
  } else if (status == CL_SUCCESS) {
    status = clEnqueueCopyBufferRect(commands, source.buffer, scratch, (size_t[3]){source.offset}, start,
                                     rows, stride, 0, stored_size(target), 0, 0, NULL, cl_next_event(queue));
  }
  if (status == CL_SUCCESS) {
    status =
        clEnqueueCopyBufferToImage(commands, scratch, target->memory->object.state, 0, TRIPLE(target->origin),
                                   TRIPLE(target->size), 0, NULL, cl_next_event(queue));
  }
  return finish(scratch, status, error);
}

bool cl_write_padded(cs_queue *queue, const cs_region *target, cl_pixels tight, cs_error *error) {
  return store_pixels(queue, target, tight, target->memory->cell_size, error);
}

// A kernel writes all four channels, and a later one must not find the extra ones.
bool cl_restore_padding(cs_queue *queue, const cs_kernel *kernel, cs_error *error) {
  for (size_t i = 0; i < kernel->slot_count; i++) {
    cs_memory *image = kernel->arguments[i].memory;
    if (!image || !kernel->slots[i].writes || !cl_is_padded(image)) continue;
    cs_region whole = {image, {0}, {image->extent[0], image->extent[1], image->extent[2]}};
    cl_int status;
    cl_mem scratch = fetch_pixels(queue, &whole, &status);
    bool stored = status != CL_SUCCESS ||
                  store_pixels(queue, &whole, (cl_pixels){.buffer = scratch}, stored_size(&whole), error);
    if (!finish(scratch, status, error) || !stored) return false;
  }
  return true;
}
