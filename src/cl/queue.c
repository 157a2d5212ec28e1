#include "cl.h"

// PoCL compiles a kernel on its own threads, and crashes if the process exits meanwhile. So each thread's
// queues are finished when it ends, before any atexit handler runs, LLVM's among them.
typedef struct open_queue {
  cl_command_queue handle;
  const void *thread; // the address of one of its thread-local variables
  uint64_t process;
  struct open_queue *next;
} open_queue;

static open_queue *open_queues;
static os_mutex open_queues_lock;

static void finish_at_exit(void *thread) {
  os_lock(&open_queues_lock);
  for (const open_queue *queue = open_queues; queue; queue = queue->next) {
    if (queue->thread == thread && queue->process == os_process_id()) clFinish(queue->handle);
  }
  os_unlock(&open_queues_lock);
}

static bool register_queue(cl_command_queue handle, cs_error *error) {
  static _Thread_local bool watching;
  open_queue *queue = malloc(sizeof *queue);
  if (!queue) return cs_out_of_memory(error);
  if (!watching) watching = os_at_thread_exit(finish_at_exit, &watching);
  os_lock(&open_queues_lock);
  *queue = (open_queue){handle, &watching, os_process_id(), open_queues};
  open_queues = queue;
  os_unlock(&open_queues_lock);
  return true;
}

static void unregister_queue(cl_command_queue handle) {
  os_lock(&open_queues_lock);
  open_queue **link = &open_queues;
  while (*link && (*link)->handle != handle)
    link = &(*link)->next;
  open_queue *queue = *link;
  if (queue) *link = queue->next;
  os_unlock(&open_queues_lock);
  free(queue);
}

static cl_command_queue create(const cs_queue *queue, cl_command_queue_properties properties,
                               cs_error *error) {
  const cl_device_state *state = cl_state_of(&queue->object);
  cl_int status;
  cl_command_queue handle = clCreateCommandQueue(state->context, state->id, properties, &status);
  if (!cl_check(status, "make a queue", error)) return NULL;
  if (register_queue(handle, error)) return handle;
  clReleaseCommandQueue(handle);
  return NULL;
}

static void discard(cl_command_queue handle) {
  unregister_queue(handle);
  clReleaseCommandQueue(handle);
}

bool cl_queue_create(cs_queue *queue, cs_error *error) {
  return (queue->object.state = create(queue, 0, error));
}

// Profiling slows every dispatch, so a queue is replaced by one that can profile only when it first must.
bool cl_profile_begin(cs_event *event, cs_error *error) {
  cs_queue *queue = (cs_queue *)event->object.parent;
  cl_command_queue_properties properties = 0;
  clGetCommandQueueInfo(queue->object.state, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  if (properties & CL_QUEUE_PROFILING_ENABLE) return true;
  cl_command_queue replacement = create(queue, CL_QUEUE_PROFILING_ENABLE, error);
  if (!replacement) return false;
  cl_event last = NULL;
  cl_int status = clEnqueueMarkerWithWaitList(queue->object.state, 0, NULL, &last);
  if (!status) status = clFlush(queue->object.state);
  if (!status) status = clEnqueueBarrierWithWaitList(replacement, 1, &last, NULL);
  if (last) clReleaseEvent(last);
  discard(status ? replacement : queue->object.state);
  if (!status) queue->object.state = replacement;
  return cl_check(status, "start profiling", error);
}

void cl_queue_destroy(cs_queue *queue) {
  if (!queue->object.state) return;
  if (queue->busy) clFinish(queue->object.state); // nothing could wait for these commands afterwards
  discard(queue->object.state);
}

bool cl_queue_flush(cs_queue *queue, cs_error *error) {
  return cl_check_wait(clFlush(queue->object.state), "send the commands", error);
}

bool cl_queue_finish(cs_queue *queue, cs_error *error) {
  bool allocates = queue == queue->object.device->setup_queue; // it runs no kernel that could hang
  return (allocates ? cl_check : cl_check_wait)(clFinish(queue->object.state), "finish the commands", error);
}

bool cl_queue_follow(cs_queue *queue, cs_event *event, cs_error *error) {
  cl_event handle = event->object.state;
  return cl_check(clEnqueueBarrierWithWaitList(queue->object.state, 1, &handle, NULL), "wait for an event",
                  error);
}
