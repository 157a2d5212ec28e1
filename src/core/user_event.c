// User events, which the host completes, and the commands that are deferred until then.
//
// The driver never sees such an event. Failing one aborts PoCL, and OpenCL lets it ruin the queue and the
// context; leaving one open hangs clFinish and the exit. So the commands wait here, and are sent or dropped
// when the event ends. Only the thread that enqueues can end it, so nothing can tell the difference.
#include "core.h"

#include <stdlib.h>
#include <string.h>

static size_t argument_count(const cs_command *command) {
  return command->kernel ? command->kernel->slot_count : 0;
}

static void retain(void *object) {
  if (object) ((cs_object *)object)->references++;
}

static void each_object(const cs_command *command, void (*visit)(void *object)) {
  for (size_t i = 0; i < argument_count(command); i++) {
    visit(command->arguments[i].memory);
    visit(command->arguments[i].sampler);
  }
  visit(command->launch.indirect);
  visit(command->target.memory);
  visit(command->source.memory);
  visit(command->kernel);
  visit(command->event);
  visit(command->queue);
}

static void append(cs_device *device, cs_command *command) {
  command->next = NULL;
  command->queue->blocked = true;
  *(device->first_deferred ? &device->last_deferred->next : &device->first_deferred) = command;
  device->last_deferred = command;
}

// Copies the bytes to `room`, points `bytes` at the copy, and returns the address after it.
static char *keep_bytes(const void **bytes, size_t size, char *room) {
  if (!*bytes) return room;
  *bytes = memcpy(room, *bytes, size);
  return room + size;
}

bool cs_defer(cs_command command, cs_error *error) {
  size_t count = argument_count(&command);
  size_t size = sizeof command + count * sizeof(cs_argument) + command.size;
  for (size_t i = 0; i < count; i++)
    size += command.kernel->arguments[i].bytes ? command.kernel->arguments[i].size : 0;
  cs_command *kept = malloc(size);
  if (!kept) return cs_out_of_memory(error);
  *kept = command;
  kept->arguments = (cs_argument *)(kept + 1);
  char *room = keep_bytes(&kept->bytes, kept->size, (char *)(kept->arguments + count));
  for (size_t i = 0; i < count; i++) {
    kept->arguments[i] = command.kernel->arguments[i];
    room = keep_bytes(&kept->arguments[i].bytes, kept->arguments[i].size, room);
  }
  each_object(kept, retain);
  append(command.queue->object.device, kept);
  return true;
}

// The kernel keeps the arguments of its latest run, which the next one may repeat.
static bool run_deferred(const cs_command *command, cs_error *error) {
  cs_argument *latest = command->kernel->arguments;
  command->kernel->arguments = command->arguments;
  bool ok = cs_run(command->queue, command->kernel, &command->launch, error);
  command->kernel->arguments = latest;
  return ok;
}

static bool perform(const cs_command *command, cs_error *error) {
  cs_queue *queue = command->queue;
  switch (command->kind) {
  case CS_FOLLOW:
    return cs_queue_follow(queue, command->event, error);
  case CS_MARK:
    return cs_event_mark(queue, command->event, error);
  case CS_PROFILE_BEGIN:
    return cs_profile_start(queue, command->event, error);
  case CS_PROFILE_END:
    return cs_profile_end(queue, command->event, error);
  case CS_WRITE:
    return cs_write(queue, command->target, command->bytes, error);
  case CS_COPY:
    return cs_copy(queue, command->target, command->source, error);
  case CS_FILL:
    return cs_fill(queue, command->target, command->bytes, command->size, error);
  default:
    return run_deferred(command, error) && CS_CALL(queue->object.device, error, queue_flush, queue);
  }
}

static void discard(cs_command *command) {
  each_object(command, cs_release);
  free(command);
}

static void drop(const cs_command *command) {
  cs_queue *queue = command->queue;
  queue->dropping = true;
  if (command->event && command->kind != CS_FOLLOW) command->event->status = CS_EVENT_FAILED;
  if (queue->profile == command->event) queue->profile = NULL;
}

// Submits or drops each deferred command whose events have ended. An event is always recorded before the
// commands that wait for it, so one pass in order is enough. If the driver refuses a command, the rest of its
// queue is dropped, and the first such error is returned.
static bool resolve_deferred(cs_device *device, bool is_abandoned, cs_error *error) {
  cs_command *next = device->first_deferred;
  for (const cs_command *command = next; command; command = command->next)
    command->queue->blocked = command->queue->dropping = false;
  device->first_deferred = NULL;
  cs_error later;
  bool ok = true;
  for (cs_command *command = next; command; command = next) {
    next = command->next;
    cs_queue *queue = command->queue;
    cs_event_status awaited = command->kind == CS_FOLLOW ? command->event->status : CS_EVENT_DONE;
    if (queue->dropping || awaited == CS_EVENT_FAILED) {
      drop(command);
      queue->lost_commands = queue->lost_commands || is_abandoned;
    } else if (queue->blocked || awaited == CS_EVENT_OPEN || awaited == CS_EVENT_DEFERRED) {
      append(device, command);
      continue;
    } else if (!perform(command, ok ? error : &later)) {
      drop(command);
      ok = false;
    }
    discard(command);
  }
  return ok;
}

cs_event *cs_user_event_new(cs_device *device, cs_error *error) {
  cs_event *event = cs_object_new(device, CS_SYNC_EVENT, sizeof *event, error);
  if (event) event->status = CS_EVENT_OPEN;
  return event;
}

bool cs_user_event_end(cs_event *event, bool completed, cs_error *error) {
  if (event->status != CS_EVENT_OPEN) {
    return cs_fail(error, CS_ERROR_ARGUMENT, "the user event has %s already; make a new one",
                   event->status == CS_EVENT_DONE ? "completed" : "failed");
  }
  event->status = completed ? CS_EVENT_DONE : CS_EVENT_FAILED;
  return resolve_deferred(event->object.device, false, error);
}

void cs_user_event_abandon(cs_event *event) {
  if (event->status != CS_EVENT_OPEN) return;
  event->status = CS_EVENT_FAILED;
  cs_error ignored; // no command is submitted, so none can fail
  resolve_deferred(event->object.device, true, &ignored);
}

void cs_drop_deferred(cs_device *device) {
  while (device->first_deferred) {
    cs_command *command = device->first_deferred;
    device->first_deferred = command->next;
    discard(command);
  }
}

bool cs_refuse_wait(cs_error *error) {
  return cs_fail(error, CS_ERROR_ARGUMENT,
                 "this would wait for ever behind a user event that is not complete; call its :complete() or "
                 ":fail() first");
}

bool cs_can_wait(cs_queue *queue, cs_error *error) {
  if (queue->blocked) return cs_refuse_wait(error);
  if (!queue->lost_commands) return true;
  queue->lost_commands = false;
  return cs_fail(error, CS_ERROR_LIFETIME,
                 "a user event was collected before it was complete, so the commands behind it never ran; "
                 "keep it until then");
}
