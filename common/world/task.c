#include "world/task.h"

#include <errno.h>
#include <semaphore.h>

struct Task {
    Scheduler *scheduler;
    TaskGroup *group;
    GThread *thread;
    sem_t baton;
    gboolean parked;
};

struct Scheduler {
    Task *first, *current;
    GQueue ready;
    Task *ended; /* its thread has passed the baton on, and is yet to be joined */
    IdleFunc idle;
    void *data;
};

typedef struct {
    JobFunc run;
    void *item, *context;
} Job;

struct TaskGroup {
    Scheduler *scheduler;
    GQueue jobs;
    guint width, workers;
    Task *waiter;
};

static Task *task_new(Scheduler *scheduler)
{
    Task *task = g_new0(Task, 1);

    task->scheduler = scheduler;
    sem_init(&task->baton, 0, 0);
    return task;
}

static void task_free(Task *task)
{
    if (task->thread)
        g_thread_join(task->thread);
    sem_destroy(&task->baton);
    g_free(task);
}

Scheduler *scheduler_new(IdleFunc idle, void *data)
{
    Scheduler *scheduler = g_new(Scheduler, 1);

    *scheduler = (Scheduler){ .ready = G_QUEUE_INIT, .idle = idle, .data = data };
    scheduler->first = scheduler->current = task_new(scheduler);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    task_free(scheduler->first);
    g_free(scheduler);
}

Task *task_current(const Scheduler *scheduler)
{
    return scheduler->current;
}

static Task *next_ready(Scheduler *scheduler)
{
    while (g_queue_is_empty(&scheduler->ready))
        scheduler->idle(scheduler->data);
    return scheduler->current = g_queue_pop_head(&scheduler->ready);
}

static void await_baton(Task *self)
{
    while (sem_wait(&self->baton) < 0 && errno == EINTR)
        continue;
    g_clear_pointer(&self->scheduler->ended, task_free);
}

void task_park(Scheduler *scheduler)
{
    Task *self = scheduler->current;

    self->parked = TRUE;

    Task *next = next_ready(scheduler);
    if (next == self)
        return;
    sem_post(&next->baton);
    await_baton(self);
}

void task_wake(Task *task)
{
    if (task && task->parked) {
        task->parked = FALSE;
        g_queue_push_tail(&task->scheduler->ready, task);
    }
}

static void *work(void *data)
{
    Task *self = data;
    TaskGroup *group = self->group;

    await_baton(self);
    for (Job *job; (job = g_queue_pop_head(&group->jobs)); g_free(job)) {
        job->run(job->item, job->context);
        task_wake(group->waiter);
    }
    group->workers--;
    task_wake(group->waiter);

    Task *next = next_ready(self->scheduler);
    self->scheduler->ended = self;
    sem_post(&next->baton);
    return NULL;
}

TaskGroup *task_group_new(Scheduler *scheduler, guint width)
{
    TaskGroup *group = g_new(TaskGroup, 1);

    *group = (TaskGroup){ .scheduler = scheduler, .jobs = G_QUEUE_INIT, .width = width };
    return group;
}

void task_group_add(TaskGroup *group, JobFunc run, void *item, void *context)
{
    Job *job = g_new(Job, 1);

    *job = (Job){ run, item, context };
    g_queue_push_tail(&group->jobs, job);
    if (group->workers == group->width)
        return;

    Task *worker = task_new(group->scheduler);
    group->workers++;
    worker->group = group;
    worker->thread = g_thread_new(NULL, work, worker);
    g_queue_push_tail(&group->scheduler->ready, worker);
}

gboolean task_group_wait_any(TaskGroup *group)
{
    if (!group->workers)
        return FALSE;
    group->waiter = group->scheduler->current;
    task_park(group->scheduler);
    group->waiter = NULL;
    return TRUE;
}

void task_group_join(TaskGroup *group)
{
    while (task_group_wait_any(group))
        continue;
    g_free(group);
}

void task_each(Scheduler *scheduler, guint width, const GPtrArray *items, JobFunc run,
               void *context)
{
    if (items->len == 1) {
        run(items->pdata[0], context);
        return;
    }

    TaskGroup *group = task_group_new(scheduler, width);
    EACH (void, item, items)
        task_group_add(group, run, item, context);
    task_group_join(group);
}
