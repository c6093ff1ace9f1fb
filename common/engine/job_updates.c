#include "engine/job_updates.h"

#include "base/log.h"
#include "plan/requeue.h"
#include "plan/unstarted.h"

#define DELAY_STAYS "requeued jobs may wait out Slurm's usual delay: %s"

/* A step that is just being started is absent too, but not for this long. */
#define ASK_AGAIN_MS (2 * SECOND_MS)

/* Jobs for which one command will do. */
typedef struct {
    const Cause *cause;
    gint64 delay_ms;
    GPtrArray *jobs;
} JobGroup;

static void job_group_free(void *data)
{
    JobGroup *group = data;

    g_ptr_array_unref(group->jobs);
    g_free(group);
}

static void add_to_group(GPtrArray *groups, const Job *job, const Cause *cause)
{
    gint64 delay_ms = requeue_delay_ms(cause->code, job);

    EACH (JobGroup, group, groups) {
        if (group->delay_ms == delay_ms && same(group->cause->text, cause->text)) {
            array_add(group->jobs, job);
            return;
        }
    }

    JobGroup *group = g_new(JobGroup, 1);

    *group = (JobGroup){ cause, delay_ms, g_ptr_array_new() };
    array_add(group->jobs, job);
    g_ptr_array_add(groups, group);
}

static const Cause *cause_for(const Job *job, GHashTable *causes)
{
    EACH (const char, name, job->nodes)
        if (g_hash_table_contains(causes, name))
            return g_hash_table_lookup(causes, name);
    return NULL;
}

static GPtrArray *group_jobs(const Jobs *jobs, const GPtrArray *failures)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(job_group_free);
    g_autoptr(GHashTable) causes = index_new();

    if (!jobs)
        return groups;
    EACH (const Action, action, failures)
        if (action->kind == ACT_FAIL_NODE)
            index_put(causes, action->node, &action->cause);
    EACH (const Job, job, jobs->all) {
        const Cause *cause = cause_for(job, causes);

        if (cause)
            add_to_group(groups, job, cause);
    }
    return groups;
}

Jobs *job_updates_explain(Engine *engine, const GPtrArray *failures)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GError) unread = NULL;

    EACH (const Action, action, failures)
        array_add(nodes, action->node);

    Jobs *jobs = slurm_read_jobs(engine->slurm, nodes, &unread);
    g_autoptr(GPtrArray) groups = group_jobs(jobs, failures);

    if (!jobs)
        log_warning(DELAY_STAYS, unread->message);
    EACH (const JobGroup, group, groups) {
        g_autofree char *text = cause_to_reason(group->cause);
        g_autoptr(GError) error = NULL;

        if (!slurm_tell_jobs(engine->slurm, group->jobs, text, &error))
            log_warning("some jobs were not told why their nodes failed: %s", error->message);
    }
    return jobs;
}

static void restart(Engine *engine, const GPtrArray *jobs, gint64 delay_ms)
{
    g_autoptr(GError) error = NULL;

    if (!slurm_restart_jobs(engine->slurm, jobs, delay_ms, &error))
        log_warning(DELAY_STAYS, error->message);
}

void job_updates_restart(Engine *engine, const Jobs *jobs, const GPtrArray *failures)
{
    g_autoptr(GPtrArray) groups = group_jobs(jobs, failures);

    EACH (const JobGroup, group, groups)
        restart(engine, group->jobs, group->delay_ms);
}

void job_updates_lift_delays(Engine *engine, const Jobs *queue)
{
    g_autoptr(GPtrArray) delayed = requeue_delayed_jobs(queue, engine_now_ms(engine));

    restart(engine, delayed, SHORTEST_REQUEUE_DELAY_MS);
}

/* Its script may have begun since the nodes were all asked, so its own is asked again. Nothing
 * proves that the script never began, so Slurm's refusal of a --no-requeue job stands. */
static gboolean requeue_unstarted(Engine *engine, const Job *job, GPtrArray *requeued,
                                  GError **error)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();

    array_add(alone, job);

    g_autoptr(GPtrArray) absent = slurm_find_absent_steps(engine->slurm, alone, error);

    if (!absent || !absent->len)
        return absent != NULL;

    g_autoptr(Jobs) later = slurm_read_queue(engine->slurm, job->id, error);
    g_autoptr(GPtrArray) actions = later ? unstarted_plan(job, later) : NULL;

    if (!actions || !actions->len)
        return actions != NULL;

    const Action *requeue = actions->pdata[0];
    g_autofree char *text = cause_to_reason(&requeue->cause);
    gboolean is_requeued = slurm_requeue_job(engine->slurm, job, error);

    engine_log_actions(engine, actions, PASS_SYNC);
    slurm_tell_jobs(engine->slurm, alone, text, NULL);
    if (is_requeued)
        array_add(requeued, job);
    return is_requeued;
}

void job_updates_requeue_unstarted(Engine *engine, const View *view, const Jobs *queue)
{
    const UnstartedView unstarted = {
        .config = engine->config,
        .slurmctld = &view->slurmctld,
        .nodes = view->slurm,
        .queue = queue,
        .now_ms = engine_now_ms(engine),
        .takeover = view_takeover(view),
    };
    g_autoptr(GPtrArray) suspects = unstarted_suspects(&unstarted);
    g_autoptr(GPtrArray) requeued = g_ptr_array_new();
    g_autoptr(GError) unasked = NULL;
    g_autoptr(GPtrArray) absent = slurm_find_absent_steps(engine->slurm, suspects, &unasked);

    if (!absent)
        log_warning("the jobs that started as slurmctld stopped are left for the next pass: %s",
                    unasked->message);
    if (!absent || !absent->len)
        return;
    world_sleep(engine->world, ASK_AGAIN_MS);
    EACH (const Job, job, absent) {
        g_autoptr(GError) error = NULL;

        if (!requeue_unstarted(engine, job, requeued, &error))
            log_warning("job %s: its node does not have it, and it is not requeued: %s; if it has "
                        "--no-requeue, cancel it and submit it again",
                        job->id, error->message);
    }
    restart(engine, requeued, SHORTEST_REQUEUE_DELAY_MS);
}
