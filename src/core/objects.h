// The objects that the core owns and a backend fills in.
#ifndef CS_OBJECTS_H
#define CS_OBJECTS_H

#include "../os/os.h"
#include "error.h"
#include "scalar.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct cs_backend cs_backend;
typedef struct cs_command cs_command;
typedef struct cs_context cs_context; // an OpenGL context, which only the OpenGL module sees into
typedef struct cs_device cs_device;
typedef struct cs_graphics cs_graphics;
typedef struct cs_memory cs_memory;
typedef struct cs_object cs_object;
typedef struct cs_queue cs_queue;

typedef enum {
  CS_INSTANCE,
  CS_DEVICE,
  CS_QUEUE,
  CS_PROGRAM,
  CS_KERNEL,
  CS_BUFFER,
  CS_IMAGE,
  CS_SAMPLER,
  CS_SYNC_EVENT,
  CS_PROFILE_EVENT,
  CS_READBACK,
  CS_PIPE,
  CS_KIND_COUNT
} cs_kind;

struct cs_object {
  cs_kind kind;
  int references;
  bool alive;    // false once its device is closed
  bool internal; // made by the library for itself, and left out of gpu:stats()
  cs_device *device;
  cs_object *parent; // counted: a slice's buffer, a kernel's program, a readback's event, a profile's queue
  cs_object *previous, *next;
  uint64_t bytes;
  void *state;   // the backend's handle or data
  unsigned name; // the backend's handle, where that is a number
};

typedef struct {
  cs_object object;
  const cs_backend *backend;
} cs_instance;

typedef enum {
  CS_EVENT_SUBMITTED, // the driver has it
  CS_EVENT_OPEN,      // a user event that the host has not yet completed or failed
  CS_EVENT_DEFERRED,  // it waits for an open user event
  CS_EVENT_DONE,      // a completed user event, or a readback's event that was seen to be complete
  CS_EVENT_FAILED,    // a failed user event, or an event that waited for one
} cs_event_status;

// A point in a queue's commands: the queue's id, and the device's clock. All zeros means none.
typedef struct {
  uint64_t queue, time;
} cs_position;

enum { CS_READER_COUNT = 3, CS_FOLLOWED_COUNT = 8, CS_SIZE_CLASSES = 96 };

// The last write to some memory, and each queue's last read since then.
typedef struct {
  cs_position writer, readers[CS_READER_COUNT];
} cs_uses;

// A SyncEvent or a ProfileEvent.
typedef struct {
  cs_object object;
  void *start;          // the backend's: where a profile begins
  unsigned queries[2];  // likewise
  uint64_t nanoseconds; // the backend's: the profile's time, once it has been read
  cs_event_status status;
  cs_position position;
} cs_event;

struct cs_queue {
  cs_object object;
  cs_queue *next;    // of its device
  bool busy;         // it has had a command since it was last seen empty
  bool retired;      // it was released while busy, and its device keeps it until it is idle
  cs_event *profile; // the event that is timing its commands; not counted

  bool blocked;       // it waits for an open user event, so its commands are deferred
  bool dropping;      // while deferred commands are resolved: one has failed, so the rest are dropped
  bool lost_commands; // the collector failed a user event before its commands; the next wait reports it

  cs_event *throttle_event; // counted: the device must reach it before the host gets much further ahead
  unsigned commands;        // enqueued since that event
  uint64_t bytes_freed;     // the device's count at that event

  uint64_t id, finished;                   // the time up to which its commands are known to be done
  cs_event *checkpoint;                    // counted: the last event made for other queues to follow
  cs_position followed[CS_FOLLOWED_COUNT]; // what it has waited for in other queues, hashed by their ids

  cs_memory *reports;      // counted: the buffer in which its kernels report faults
  bool may_take_long;      // since it was last idle it has had a kernel, or has waited for other work
  bool may_have_reports;   // a kernel has had that buffer since it was last seen empty
  cs_memory *beacon;       // counted: a buffer to read from when a wait has nothing else to watch for
  cs_memory *upload_block; // counted: the readback that small writes go through
  uint64_t uploaded;       // the bytes of it that are in use
};

typedef struct {
  cs_scalar scalar;
  unsigned channels;
} cs_format;

typedef enum { CS_SHARED_BUFFER, CS_SHARED_TEXTURE, CS_SHARED_RENDERBUFFER } cs_shared_kind;

// An OpenGL object that is the caller's. A buffer's extent is in bytes.
typedef struct {
  cs_shared_kind kind;
  unsigned name, dimensions, cell_size;
  uint64_t extent[3];
  cs_format format;
  unsigned internal_format; // OpenGL's name for it
  bool is_immutable;        // a texture with immutable storage, or a buffer that the host cannot write
  bool is_complete;         // a texture or renderbuffer that shaders and copies on the device can use
  bool is_array;            // a texture whose third axis is layers
  bool is_read_whole;       // a texture of which the host cannot read a part
} cs_shared;

typedef struct {
  cs_memory *memory;
  uint64_t origin[3], size[3];
} cs_region;

// What a command does with a region. Only one that overwrites it has no need of what it holds.
typedef enum { CS_READS, CS_CHANGES, CS_OVERWRITES } cs_use;

// The state of a buffer or an image that wraps a caller's object.
typedef struct {
  cs_shared object;
  void *mirror;     // where the backend cannot share it: the host memory through which it is copied
  int acquisitions; // how often the command in progress has acquired it
  bool written;     // whether that command writes it
  cs_region held;   // by the first of those acquisitions
  cs_use use;       // likewise
} cs_share;

// A buffer, an image or a readback. A buffer is a single row of one-byte cells.
struct cs_memory {
  cs_object object;
  uint64_t extent[3];
  unsigned cell_size;
  unsigned dimensions;
  cs_format format;
  uint64_t offset;        // of a slice in its parent
  void *host;             // a readback's bytes, where the driver can keep them mapped
  uint64_t watched_words; // of a readback: those from its start whose arrival ends its copies, or 0
  cs_share *share;        // from malloc; null unless it wraps a caller's object
  cs_uses uses;

  volatile uint32_t *coherent; // of a report buffer: where the host's stores reach a running kernel, or null
  void *backing;               // from malloc: host memory that the backend made the buffer in

  uint64_t capacity; // the bytes to allocate, if more than the extent needs
  unsigned size_class;
  bool is_reusable; // so it goes to a pool when it is released
  uint64_t spare_since;
  cs_memory *older, *newer; // in its pool
};

typedef struct {
  cs_memory *oldest, *newest;
} cs_spares;

typedef struct {
  cs_spares classes[CS_SIZE_CLASSES];
  uint64_t cost; // in bytes
} cs_pool;

typedef enum { CS_WRAP_CLAMP, CS_WRAP_REPEAT, CS_WRAP_MIRROR, CS_WRAP_BORDER } cs_wrap;

typedef struct {
  cs_object object;
  bool linear, normalized;
  cs_wrap wrap;
} cs_sampler;

typedef enum {
  CS_SLOT_VALUE,
  CS_SLOT_BUFFER,
  CS_SLOT_BLOCK, // a buffer or bytes
  CS_SLOT_COUNTER,
  CS_SLOT_LOCAL,
  CS_SLOT_IMAGE,
  CS_SLOT_TEXTURE, // an image, with an optional sampler
  CS_SLOT_SAMPLER,
  CS_SLOT_PIPE,
  CS_SLOT_OTHER, // nothing that we can bind
} cs_slot_kind;

// One variable of a block. Counts are 0 for an array whose length is the buffer's.
typedef struct {
  char *name;
  const char *type;
  int offset, count, stride, matrix_stride, outer_count, outer_stride;
  bool row_major;
} cs_member;

// One thing that a kernel takes, as the driver reflects it. Its strings come from malloc.
typedef struct {
  cs_slot_kind kind;
  char *name, *type;
  int position;        // the argument's index, or its binding or location in the source
  int count;           // of an array
  unsigned dimensions; // of an image
  uint64_t least_size; // of a value or a buffer, in bytes; 0 if unknown
  bool reads, writes;  // as far as the driver says
  bool has_default;    // a run may give no value
  bool is_constant;    // a buffer in constant memory, of which there is little
  cs_member *members;
  size_t member_count;
} cs_slot;

typedef struct {
  cs_object object;
  char *log;          // the compiler's, from malloc
  char *kernel_names; // separated by semicolons, from malloc
  cs_slot *slots;     // where a program has one kernel, whose slots every Kernel shares
  size_t slot_count;
  bool is_spirv;    // if so, the driver may know no names, and the caller gives each kernel's slots
  bool is_building; // in the background
  void *job;        // the backend's, until then
  bool has_failed;
  cs_error failure;
} cs_program;

enum { CS_INLINE_VALUE_SIZE = 128 };

typedef struct {
  cs_memory *memory;
  cs_sampler *sampler;
  const void *bytes;
  uint64_t size;
  unsigned char inline_value[CS_INLINE_VALUE_SIZE];
} cs_argument;

typedef struct {
  cs_object object;
  cs_slot *slots;
  cs_argument *arguments; // one a slot; meaningful during a run only
  size_t slot_count;
  uint64_t group_size[3]; // zeros unless the source fixes it
  uint64_t group_limit, local_memory;
  void *last_run; // the backend's record of what the driver holds already; from malloc
} cs_kernel;

typedef struct {
  unsigned dimensions;
  uint64_t groups[3];     // work items, where group_size is zeros
  uint64_t group_size[3]; // zeros let the driver choose
  uint64_t offset[3];
  cs_memory *indirect;
} cs_launch;

typedef struct {
  char name[256], vendor[128], version[128];
  const char *type;    // "gpu", "cpu" or "accelerator"
  bool has_own_memory; // false where the driver does not say
} cs_device_info;

typedef struct {
  uint64_t buffer_size, group_size, group_extent[3], group_count[3];
  uint64_t local_memory, image_size, image_size_3d, slice_alignment;
  uint64_t storage_blocks; // of a shader; 0 where buffers are plain arguments
} cs_limits;

struct cs_device {
  cs_object object;
  const cs_backend *backend;

  // The OpenGL context whose objects it can share, or nulls.
  const cs_graphics *graphics;
  cs_context *context;
  bool drives_context; // it is that context's own device, so it shares without copying

  // The backend sets these when it opens the device.
  cs_device_info info;
  cs_limits limits;
  char *extensions;   // separated by spaces, from malloc
  char features[256]; // separated by spaces
  char driver[512];   // its release, where `info` does not say
  bool one_stream;    // all queues are one, so none can overtake another
  bool
      shows_copies; // a copy's words reach a readback whole, and after what earlier kernels wrote to the host
  bool staged;      // transfers are faster through a readback's pinned memory

  cs_object *objects;
  cs_object *pending_free; // released, and to be destroyed when the device is next entered
  cs_object *postponed;    // released while a kernel that can be stopped was running
  cs_queue *setup_queue;   // fills new objects, so that every queue finds them ready
  uint64_t bytes, bytes_freed;
  int depth;          // of cs_enter calls
  bool enters_to_run; // the outermost of those is for one run, and for nothing else
  int pins;           // uses during which Lua may run a finalizer; closing is put off until there are none
  bool closing;       // closing has been asked for
  bool unreachable;   // its context is gone: free host memory and call no driver
  bool lost;
  cs_error loss;
  cs_queue *queues;
  uint64_t queue_count; // of all that it ever had
  uint64_t clock;       // counts the uses of memory
  cs_pool spare_memory, spare_readbacks;
  uint64_t next_expiry; // when the pools are next searched for what is idle
  bool interrupted;     // Ctrl-C stopped its kernels, and the Lua layer has not heard yet
  bool wait_timed_out;  // the last one did, so the next is probably long too
  bool has_wrapped;     // it has had an object of the caller's
  bool drains_at_exit;
  cs_device *next_at_exit;
  cs_command *first_deferred, *last_deferred; // the deferred commands of all its queues, in order
};

static inline bool cs_is_cpu(const cs_device *device) {
  return !strcmp(device->info.type, "cpu");
}

static inline uint64_t cs_region_bytes(const cs_region *region) {
  return region->size[0] * region->size[1] * region->size[2] * region->memory->cell_size;
}

static inline uint64_t cs_memory_bytes(const cs_memory *memory) {
  return memory->extent[0] * memory->extent[1] * memory->extent[2] * memory->cell_size;
}

// The buffer whose storage a slice, or a whole buffer, lies in.
static inline cs_memory *cs_storage(cs_memory *memory) {
  bool is_slice = memory->object.kind == CS_BUFFER && memory->object.parent;
  return is_slice ? (cs_memory *)memory->object.parent : memory;
}

// The bytes of a buffer that a kernel may touch: drivers refuse empty ones, and GLSL reads whole words.
static inline uint64_t cs_storage_size(const cs_memory *buffer) {
  return buffer->extent[0] ? (buffer->extent[0] + 3) & ~(uint64_t)3 : 4;
}

static inline uint64_t cs_allocation_size(const cs_memory *buffer) {
  return buffer->capacity ? buffer->capacity : cs_storage_size(buffer);
}

#endif
