// Lifetimes, range checks and whatever is the same for every backend. It knows no Lua and no driver.
#ifndef CS_CORE_H
#define CS_CORE_H

#include "backend.h"

#pragma GCC visibility push(hidden) // LuaRocks passes the compiler no such option

// object.c

// Zeroed, with one reference. `device` is null for an instance or a device.
void *cs_object_new(cs_device *device, cs_kind kind, size_t size, cs_error *error);
void cs_object_set_bytes(cs_object *object, uint64_t bytes);
void cs_object_set_parent(cs_object *object, cs_object *parent);
void cs_release(void *object);
// Returns the object if it was `made`; otherwise releases it and returns null.
void *cs_keep_if(bool made, void *object);
void cs_free_pending(cs_device *device);
void cs_free_postponed(cs_device *device);
void cs_destroy_all(cs_device *device);
long cs_live_objects(void);

// device.c

// Must precede any call into a driver that is made without a device. It fails in a forked child.
bool cs_start_drivers(cs_error *error);
size_t cs_list_devices(const cs_backend *backend, cs_device_info *devices, cs_error *error);
cs_device *cs_device_open(const cs_backend *backend, const cs_choice *choice, cs_error *error);
void cs_device_close(cs_device *device);
void cs_device_unpin(cs_device *device);
void cs_device_stats(cs_device *device, uint64_t *objects, uint64_t *bytes);

// Backend calls go between these two, which nest. No Lua may run there.
bool cs_enter(cs_device *device, cs_error *error);
// Returns `ok`, or false if the backend reports a failure on leaving.
bool cs_leave(cs_device *device, bool ok, cs_error *error);
// As cs_enter, for freeing what a lost device still holds.
bool cs_enter_to_free(cs_device *device, cs_error *error);

// One backend call, whose last argument is the error.
#define CS_CALL(device, error, function, ...)                                                                \
  (cs_enter(device, error) && cs_leave(device, (device)->backend->function(__VA_ARGS__, error), error))

// queue.c

#define CS_FOREVER UINT64_MAX

cs_queue *cs_queue_new(cs_device *device, cs_error *error);
// The device's queue if it has just one beside the setup queue, or else null.
cs_queue *cs_only_queue(const cs_device *device);
// For a queue that nobody holds any more. Returns whether the device keeps it until its commands are done.
bool cs_queue_retire(cs_queue *queue);
// Frees the retired queues that are idle, or all of them if the device is closing.
void cs_free_retired(cs_device *device);
void cs_queue_unlink(cs_queue *queue);
// Call it when all of the queue's commands are known to be done.
void cs_queue_note_idle(cs_queue *queue);
bool cs_queue_wait(cs_queue *queue, uint64_t nanoseconds, bool *done, cs_error *error);
// Comes before each command that does not block, so that the host cannot get far ahead of the device.
void cs_queue_throttle(cs_queue *queue);
bool cs_queue_follow(cs_queue *queue, cs_event *event, cs_error *error);
cs_event *cs_sync_event_new(cs_queue *queue, cs_error *error);
// Another SyncEvent for a submitted one. It borrows the backend's handle from that, which is its parent.
cs_event *cs_event_share(cs_event *original, cs_error *error);
// An internal event behind the commands that the driver has, even if others are deferred.
cs_event *cs_marker_new(cs_queue *queue, cs_error *error);
bool cs_event_mark(cs_queue *queue, cs_event *event, cs_error *error);
bool cs_event_wait(cs_event *event, uint64_t nanoseconds, bool *done, cs_error *error);
bool cs_profile_start(cs_queue *queue, cs_event *event, cs_error *error);
cs_event *cs_profile_begin(cs_queue *queue, cs_error *error);
bool cs_profile_end(cs_queue *queue, cs_event *event, cs_error *error);

// ordering.c

// Makes the queue follow the conflicting uses of a whole buffer or an image, and records this one.
bool cs_order_use(cs_queue *queue, cs_memory *memory, bool writes, cs_error *error);
// Whether the queue could write the memory without following another.
bool cs_is_free_for(const cs_queue *queue, const cs_memory *memory);
// Follows a submitted event, even if the queue is blocked.
bool cs_follow_now(cs_queue *queue, cs_event *event, cs_error *error);
bool cs_set_checkpoint(cs_queue *queue, cs_error *error);
void cs_note_finished(cs_device *device, cs_position position);

// stop.c

// The queue's report buffer, with one more reference. It starts with counters, and ends with the stop word.
cs_memory *cs_report_buffer(cs_queue *queue, uint64_t size, cs_error *error);

enum { CS_REPORT_COUNTERS_SIZE = 8 };

// Whether a kernel that polls a stop word may be running.
bool cs_can_stop(const cs_device *device);
void cs_stop_kernels(cs_device *device);

typedef struct {
  cs_device *device;
  os_listener listener;
  bool is_listening;
  volatile bool heard;
} cs_watch;

// A call that may block goes between these two. Ctrl-C then stops the device's kernels, and sets
// `interrupted`.
void cs_watch_begin(cs_watch *watch, cs_device *device);
void cs_watch_end(cs_watch *watch);
// Comes before a call that blocks in the driver, where a GPU's kernels could not be stopped.
bool cs_wait_if_stoppable(cs_queue *queue, cs_error *error);
// Waits for the kernels that can be stopped, and stops those that are still running after two seconds.
void cs_device_drain(cs_device *device);
void cs_forget_at_exit(cs_device *device);

// pool.c

// Rounds a new buffer or readback up to a size that pools hold. Set `is_reusable` once it is allocated.
void cs_pool_choose_capacity(cs_memory *memory);
// For memory that nobody holds any more. Returns whether a pool has taken it.
bool cs_pool_keep(cs_memory *memory);
// Internal memory of that size with undefined contents, or null. A `queue` need follow no other to write it.
cs_memory *cs_pool_take(cs_device *device, cs_kind kind, uint64_t size, const cs_queue *queue);
// The same for memory that has only been described. An image must match in format and extent.
cs_memory *cs_pool_take_like(cs_memory *wanted, const cs_queue *queue);
// Frees the buffers and images that have been spare for a second.
void cs_pools_expire(cs_device *device);
void cs_pools_empty(cs_device *device);

// user_event.c

typedef enum {
  CS_FOLLOW,
  CS_MARK,
  CS_PROFILE_BEGIN,
  CS_PROFILE_END,
  CS_RUN,
  CS_WRITE,
  CS_COPY,
  CS_FILL
} cs_command_kind;

// A call that has passed its checks, and is repeated once its queue is no longer blocked.
struct cs_command {
  cs_command_kind kind;
  cs_queue *queue;
  cs_event *event;
  cs_kernel *kernel;
  cs_launch launch;
  cs_region target, source;
  const void *bytes;
  size_t size;
  cs_argument *arguments;
  cs_command *next;
};

// Keeps a copy of the command, with its bytes, its kernel's arguments and a reference to each of its objects.
bool cs_defer(cs_command command, cs_error *error);
cs_event *cs_user_event_new(cs_device *device, cs_error *error);
// Submits the commands that wait for an open event, or drops them if it failed.
bool cs_user_event_end(cs_event *event, bool completed, cs_error *error);
// Fails an open event that nobody holds any more.
void cs_user_event_abandon(cs_event *event);
void cs_drop_deferred(cs_device *device);
// Fails if a wait for the queue would never end, or if some of its commands were dropped.
bool cs_can_wait(cs_queue *queue, cs_error *error);
bool cs_refuse_wait(cs_error *error);

// memory.c

bool cs_buffer_fits(const cs_device *device, uint64_t size, cs_error *error);
// `contents` is null for zeros, or with `may_be_stale` for whatever a released buffer left.
cs_memory *cs_buffer_new(cs_device *device, uint64_t size, const void *contents, bool may_be_stale,
                         cs_error *error);
cs_memory *cs_image_new(cs_device *device, cs_format format, unsigned dimensions, const uint64_t extent[3],
                        const void *contents, cs_error *error);
// These two allocate nothing on the device.
cs_memory *cs_buffer_describe(cs_device *device, cs_kind kind, uint64_t size, cs_error *error);
cs_memory *cs_image_describe(cs_device *device, cs_format format, unsigned dimensions,
                             const uint64_t extent[3], cs_error *error);
// Gives new memory its contents, or zeros. On the setup queue it waits, so that every queue finds it ready.
bool cs_memory_initialise(cs_queue *queue, cs_memory *memory, const void *contents, cs_error *error);
// An internal buffer for commands on that queue, whose contents are undefined.
cs_memory *cs_scratch_new(cs_queue *queue, uint64_t size, cs_error *error);
// `ok` tells whether those commands were enqueued.
void cs_scratch_release(cs_queue *queue, cs_memory *buffer, bool ok);
cs_memory *cs_slice_new(cs_memory *buffer, uint64_t offset, uint64_t size, cs_error *error);
cs_sampler *cs_sampler_new(cs_device *device, bool linear, cs_wrap wrap, bool normalized, cs_error *error);

// region.c

cs_region cs_span(cs_memory *buffer, uint64_t offset, uint64_t size);
// Checks the region against its memory and the queue, and moves it from a slice to the buffer beneath.
bool cs_region_resolve(const cs_queue *queue, cs_region *region, cs_error *error);
bool cs_regions_overlap(const cs_region *a, const cs_region *b);
// The part that follows the first `done` bytes, at most `most` bytes long but at least a row of an image.
cs_region cs_region_piece(const cs_region *region, uint64_t done, uint64_t most);

// transfer.c

enum { CS_SMALL_SIZE = 64 << 10, CS_PIECE_SIZE = 16 << 20 };

bool cs_read(cs_queue *queue, cs_region source, void *target, cs_error *error);
bool cs_write(cs_queue *queue, cs_region target, const void *source, cs_error *error);
bool cs_copy(cs_queue *queue, cs_region target, cs_region source, cs_error *error);
// The driver's part of that for a buffer, between cs_enter and cs_leave.
bool cs_fill_buffer(cs_queue *queue, const cs_region *target, const void *pattern, size_t size,
                    cs_error *error);
bool cs_fill(cs_queue *queue, cs_region target, const void *pattern, size_t size, cs_error *error);

// readback.c

// Idle host-visible memory of `size` bytes.
cs_memory *cs_readback_take(cs_device *device, uint64_t size, cs_error *error);
// Starts a copy between a readback and other memory; the readback's event tells when it is done.
bool cs_readback_copy(cs_queue *queue, cs_region target, cs_region source, cs_error *error);
// Unless its memory is null, `extra` follows `source` in the readback, under the same event.
cs_memory *cs_readback_start(cs_queue *queue, cs_region source, cs_region extra, cs_error *error);
bool cs_readback_wait(cs_memory *readback, uint64_t nanoseconds, bool *done, cs_error *error);
// Copies up to CS_SMALL_SIZE bytes to where the queue's next command can copy them from, if it can.
bool cs_stage_upload(cs_queue *queue, const void *bytes, uint64_t size, cs_region *staged);
// Gives the queue's upload block back to the pool.
void cs_end_uploads(cs_queue *queue);

typedef struct {
  bool is_quiet;    // the commands are done, and their kernels reported nothing
  cs_memory *stage; // counted, or null: it starts with the data
} cs_settled;

// Waits for the queue, checks for reports, and fetches `data` unless its memory is null, in one round trip.
bool cs_settle(cs_queue *queue, cs_region data, uint64_t nanoseconds, cs_settled *result, cs_error *error);

// sharing.c

// Whether the device was opened in an OpenGL context.
bool cs_can_share(const cs_device *device, cs_error *error);
// Takes the kind and the name from `object`, and fills in the rest.
bool cs_shared_describe(cs_device *device, cs_shared *object, cs_error *error);
cs_memory *cs_wrap_shared(cs_device *device, cs_shared object, cs_error *error);
// From now on wrapped memory stands for the object of that name, which has the same size and format.
bool cs_rewrap_shared(cs_memory *memory, unsigned name, cs_error *error);
// Finishes what would be lost with the device's context, before another takes its place.
bool cs_prepare_move(cs_device *device, cs_error *error);
// From now on the image wraps that texture, which is given storage and the image's contents.
bool cs_bind_to_texture(cs_queue *queue, cs_memory *image, unsigned name, cs_error *error);
void cs_share_clear(cs_memory *memory);

// A command uses a buffer or an image between these two, which nest, inside cs_enter. They do nothing unless
// it wraps a caller's object. The second returns `ok`, or false if it fails itself.
bool cs_acquire_shared(cs_queue *queue, const cs_region *region, cs_use use, cs_error *error);
bool cs_release_shared(cs_queue *queue, const cs_region *region, cs_use use, bool ok, cs_error *error);

// present.c

// Draws the first layer of any device's image in a context of the library's own.
bool cs_present(const cs_graphics *graphics, cs_context *context, cs_queue *queue, cs_memory *image,
                const int viewport[4], cs_error *error);

// kernel.c

// A program that failed to build is returned too, for its log; `built` tells.
cs_program *cs_program_new(cs_device *device, const cs_source *source, bool *built, cs_error *error);
// `slots` stand in for the driver's reflection, and are copied. They may be null unless the program is
// SPIR-V.
cs_kernel *cs_kernel_new(cs_program *program, const char *name, const cs_slot *slots, size_t slot_count,
                         cs_error *error);
// These two free what the object holds on the host.
void cs_program_clear(cs_program *program);
void cs_kernel_clear(cs_kernel *kernel);
// Takes the values from `kernel->arguments`.
bool cs_run(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);
// The same with no checks, for a run that differs from one that passed them only in the bytes of its values.
bool cs_run_again(cs_queue *queue, cs_kernel *kernel, const cs_launch *launch, cs_error *error);

// host.c

// Faults in fresh memory ahead of a large copy, which is several times faster than faulting as it goes.
void cs_host_prepare(void *memory, size_t size);
void cs_host_copy(void *target, const void *source, size_t size);

enum { CS_PARALLEL_SIZE = 6 << 20 }; // from which a copy is worth the time that idle cores take to wake

// pixels.c

// One source channel is grey. Channels that the source lacks are 0, and alpha 1.
// A `range` that is not null gives the values of the colour channels that become 0 and 1.
void cs_convert_pixels(void *target, cs_format to, const void *source, cs_format from, size_t count,
                       const double *range);
// The least and the greatest finite value of the colour channels, or zeros if there is none.
void cs_pixel_range(const void *source, cs_format format, size_t count, double range[2]);

static inline size_t cs_pixel_size(cs_format format) {
  return (size_t)cs_scalars[format.scalar].size * format.channels;
}

#pragma GCC visibility pop

#endif
