/* task.h - straight-line tasks, exactly one of which runs at any time.
 *
 * Each is a thread that passes a baton, so debuggers and sanitizers see every stack, and nothing
 * needs a lock. Other tasks run only inside a function whose header says "Yields". */
#pragma once
#include "base/base.h"

typedef struct Scheduler Scheduler;
typedef struct Task Task;

/* Called when every task is parked. Waits for something to happen, and wakes whom it concerns. */
typedef void (*IdleFunc)(void *data);

/* The caller becomes the first task. */
Scheduler *scheduler_new(IdleFunc idle, void *data);
void scheduler_free(Scheduler *scheduler);

Task *task_current(const Scheduler *scheduler);

/* Yields until task_wake(). */
void task_park(Scheduler *scheduler);
void task_wake(Task *task);

/* Jobs that run side by side, up to a width; the rest queue. */
typedef struct TaskGroup TaskGroup;
typedef void (*JobFunc)(void *item, void *context);

TaskGroup *task_group_new(Scheduler *scheduler, guint width);
void task_group_add(TaskGroup *group, JobFunc run, void *item, void *context);

/* Yields until a job ends. FALSE, at once, if there is none. */
gboolean task_group_wait_any(TaskGroup *group);

/* Yields until every job has ended, and frees the group. */
void task_group_join(TaskGroup *group);

/* One job for each item. Yields. */
void task_each(Scheduler *scheduler, guint width, const GPtrArray *items, JobFunc run,
               void *context);
