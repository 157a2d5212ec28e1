// Released buffers, images and readbacks, kept for reuse. Allocating device memory or pinning host memory
// takes hundreds of microseconds, which is far longer than most commands.
#include "core.h"

enum {
  MIN_CAPACITY = 256,
  MIN_COST = 64 << 10, // what any object counts as, so that the number of them is limited too
  HOST_BUDGET = 64 << 20,
  MAX_GPU_BUDGET = 1 << 30,
  IDLE_NANOSECONDS = 1000000000,
  MAX_WAIT = 1000000000,          // nanoseconds, for a readback that is still in flight
  UNPOOLED = CS_SIZE_CLASSES - 1, // the class of what is over the budget, which is never used again
};

static cs_pool *pool_of(cs_device *device, cs_kind kind) {
  return kind == CS_READBACK ? &device->spare_readbacks : &device->spare_memory;
}

static uint64_t budget_of(const cs_device *device, cs_kind kind) {
  uint64_t share = (device->limits.buffer_size + 4) / 4;
  if (kind == CS_READBACK || cs_is_cpu(device)) return HOST_BUDGET;
  return share < MAX_GPU_BUDGET ? share : MAX_GPU_BUDGET;
}

// A readback of the greatest size must not be pushed out by the small ones that every wait uses.
static uint64_t limit_of(const cs_device *device, cs_kind kind) {
  return budget_of(device, kind) + (kind == CS_READBACK ? HOST_BUDGET / 16 : 0);
}

static uint64_t cost_of(const cs_memory *memory) {
  return memory->capacity > MIN_COST ? memory->capacity : MIN_COST;
}

// Capacities go up in four steps from each power of two to the next, so at most a fifth of one is wasted.
static unsigned size_class(const cs_device *device, cs_kind kind, uint64_t size, uint64_t *capacity) {
  unsigned power = 63 - (unsigned)__builtin_clzll(size > MIN_CAPACITY ? size - 1 : MIN_CAPACITY - 1);
  uint64_t steps = ((size > MIN_CAPACITY ? size : MIN_CAPACITY) - 1) / ((uint64_t)1 << (power - 2)) + 1;
  *capacity = steps << (power - 2);
  if (*capacity <= budget_of(device, kind) && *capacity <= device->limits.buffer_size)
    return 4 * (power - 7) + (unsigned)steps - 5;
  *capacity = (size + 3) & ~(uint64_t)3;
  return UNPOOLED;
}

void cs_pool_choose_capacity(cs_memory *memory) {
  memory->size_class =
      size_class(memory->object.device, memory->object.kind, cs_memory_bytes(memory), &memory->capacity);
}

static void take_out(cs_pool *pool, cs_memory *memory) {
  cs_spares *list = &pool->classes[memory->size_class];
  *(memory->older ? &memory->older->newer : &list->oldest) = memory->newer;
  *(memory->newer ? &memory->newer->older : &list->newest) = memory->older;
  pool->cost -= cost_of(memory);
}

static void discard(cs_pool *pool, cs_memory *memory) {
  take_out(pool, memory);
  memory->is_reusable = false;
  cs_object_set_bytes(&memory->object, memory->capacity); // so that they count as freed
  cs_release(memory);
}

static cs_memory *oldest_in(const cs_pool *pool) {
  cs_memory *oldest = NULL;
  for (size_t i = 0; i < CS_SIZE_CLASSES && pool->cost; i++) {
    cs_memory *memory = pool->classes[i].oldest;
    if (memory && (!oldest || memory->spare_since < oldest->spare_since)) oldest = memory;
  }
  return oldest;
}

// A readback must stay as it is until its last copy is over. One that failed is over too.
static bool is_settled(cs_memory *memory, uint64_t nanoseconds) {
  cs_error ignored;
  bool done = true;
  return !memory->object.parent || !cs_readback_wait(memory, nanoseconds, &done, &ignored) || done;
}

static void shrink(cs_pool *pool, uint64_t cost, uint64_t nanoseconds) {
  while (pool->cost > cost) {
    cs_memory *oldest = pool->classes[UNPOOLED].oldest ? pool->classes[UNPOOLED].oldest : oldest_in(pool);
    if (!is_settled(oldest, nanoseconds)) return;
    discard(pool, oldest);
  }
}

bool cs_pool_keep(cs_memory *memory) {
  cs_device *device = memory->object.device;
  cs_kind kind = memory->object.kind;
  if (!memory->is_reusable || memory->share || device->closing ||
      (kind != CS_READBACK && memory->size_class == UNPOOLED))
    return false;
  cs_pool *pool = pool_of(device, kind);
  cs_spares *list = &pool->classes[memory->size_class];
  memory->object.references = 1;
  memory->object.internal = true;
  cs_object_set_bytes(&memory->object, 0);
  memory->spare_since = os_nanoseconds();
  memory->older = list->newest;
  memory->newer = NULL;
  *(list->newest ? &list->newest->newer : &list->oldest) = memory;
  list->newest = memory;
  pool->cost += cost_of(memory);
  shrink(pool, limit_of(device, kind), 0);
  return true;
}

static bool can_serve(cs_memory *spare, const cs_memory *wanted, const cs_queue *queue) {
  if (spare->object.kind != wanted->object.kind) return false;
  if (spare->object.kind == CS_IMAGE &&
      (spare->dimensions != wanted->dimensions || spare->format.scalar != wanted->format.scalar ||
       spare->format.channels != wanted->format.channels ||
       memcmp(spare->extent, wanted->extent, sizeof spare->extent) != 0)) {
    return false;
  }
  return is_settled(spare, 0) && (!queue || cs_is_free_for(queue, spare));
}

// The newest is the likeliest to be in a cache, and the oldest to be idle.
static cs_memory *find(const cs_spares *list, const cs_memory *wanted, const cs_queue *queue) {
  enum { MAX_TRIES = 8 };
  cs_memory *spare = list->newest;
  int tries = wanted->object.kind == CS_READBACK ? 1 : MAX_TRIES;
  for (; spare && tries > 0; spare = spare->older, tries--) {
    if (can_serve(spare, wanted, queue)) return spare;
  }
  return spare && can_serve(list->oldest, wanted, queue) ? list->oldest : NULL;
}

cs_memory *cs_pool_take(cs_device *device, cs_kind kind, uint64_t size, const cs_queue *queue) {
  cs_memory wanted = {.object = {.kind = kind, .device = device}, .extent = {size, 1, 1}, .cell_size = 1};
  return cs_pool_take_like(&wanted, queue);
}

cs_memory *cs_pool_take_like(cs_memory *wanted, const cs_queue *queue) {
  cs_device *device = wanted->object.device;
  cs_kind kind = wanted->object.kind;
  cs_pool *pool = pool_of(device, kind);
  cs_pool_choose_capacity(wanted);
  cs_memory *memory =
      wanted->size_class == UNPOOLED ? NULL : find(&pool->classes[wanted->size_class], wanted, queue);
  if (memory) {
    take_out(pool, memory);
    cs_release(memory->object.parent);
    memory->object.parent = NULL;
    memory->extent[0] = wanted->extent[0];
    cs_object_set_bytes(&memory->object, cs_memory_bytes(memory));
    return memory;
  }
  // Readbacks that were released while still in flight hold the host back, or they would pile up without end.
  shrink(pool, limit_of(device, kind), MAX_WAIT);
  return NULL;
}

void cs_pools_expire(cs_device *device) {
  cs_pool *pool = &device->spare_memory;
  uint64_t now = pool->cost ? os_nanoseconds() : 0;
  if (now <= device->next_expiry) return;
  device->next_expiry = now + IDLE_NANOSECONDS / 8;
  for (size_t i = 0; i < CS_SIZE_CLASSES; i++) {
    const cs_spares *list = &pool->classes[i];
    while (list->oldest && list->oldest->spare_since + IDLE_NANOSECONDS < now)
      discard(pool, list->oldest);
  }
}

void cs_pools_empty(cs_device *device) {
  shrink(&device->spare_memory, 0, 0);
  if (!device->closing) shrink(&device->spare_readbacks, 0, MAX_WAIT);
  while (device->closing && device->spare_readbacks.cost)
    discard(&device->spare_readbacks, oldest_in(&device->spare_readbacks));
}
