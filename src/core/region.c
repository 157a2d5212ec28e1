// Boxes of cells in a buffer or an image.
#include "core.h"

cs_region cs_span(cs_memory *buffer, uint64_t offset, uint64_t size) {
  return (cs_region){buffer, {offset, 0, 0}, {size, 1, 1}};
}

bool cs_region_resolve(const cs_queue *queue, cs_region *region, cs_error *error) {
  cs_memory *memory = region->memory;
  if (memory->object.device != queue->object.device) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "the objects belong to different devices");
  }
  for (int axis = 0; axis < 3; axis++) {
    uint64_t extent = memory->extent[axis];
    if (region->origin[axis] > extent || region->size[axis] > extent - region->origin[axis]) {
      return cs_fail(error, CS_ERROR_ARGUMENT, "the range lies outside the object");
    }
  }
  region->origin[0] += memory->offset;
  region->memory = cs_storage(memory);
  return true;
}

bool cs_regions_overlap(const cs_region *a, const cs_region *b) {
  bool overlap = a->memory == b->memory;
  for (int axis = 0; axis < 3; axis++) {
    overlap = overlap && a->origin[axis] < b->origin[axis] + b->size[axis] &&
              b->origin[axis] < a->origin[axis] + a->size[axis];
  }
  return overlap;
}

static uint64_t clamp(uint64_t value, uint64_t most) {
  return value < 1 ? 1 : value > most ? most : value;
}

cs_region cs_region_piece(const cs_region *region, uint64_t done, uint64_t most) {
  if (region->memory->dimensions == 1) {
    return cs_span(region->memory, region->origin[0] + done, clamp(most, region->size[0] - done));
  }
  uint64_t row = region->size[0] * region->memory->cell_size;
  uint64_t layer = row * region->size[1];
  uint64_t y = done % layer / row;
  uint64_t z = done / layer;
  cs_region piece = *region;
  piece.origin[1] += y;
  piece.origin[2] += z;
  piece.size[1] = clamp(most / row, region->size[1] - y);
  piece.size[2] = clamp(most / layer, region->size[2] - z);
  return piece;
}
