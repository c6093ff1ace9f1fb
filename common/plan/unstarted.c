#include "plan/unstarted.h"

/* The span, at the end of the last slurmctld's life, in which a job must have started. */
#define LAST_STARTS_MS MINUTE_MS
/* Slurm adds this much to BatchStartTimeout before it misses a job. */
#define MESSAGE_MS (10 * SECOND_MS)
/* Many a site's Prolog outlasts BatchStartTimeout, and the node has no script until it ends. */
#define PROLOG_MS (5 * MINUTE_MS)
/* On 22.05, a step that cannot report its end gives up after an hour. On 24.11 it never does. */
#define STEP_GIVES_UP_MS (50 * MINUTE_MS)
/* A job is asked after for this long, so that one failed pass does not lose it. */
#define ASKING_MS (2 * MINUTE_MS)

/* Slurm does not say when the last slurmctld stopped, so the last job that it started stands in. */
static gint64 last_start_before(const Jobs *queue, gint64 restart_ms)
{
    gint64 last_ms = 0;

    EACH (const Job, job, queue->all)
        if (same(job->state, "RUNNING") && job->start_ms <= restart_ms)
            last_ms = MAX(last_ms, job->start_ms);
    return last_ms;
}

/* Before 23.11, Slurm's commands cannot learn an address that was given to slurmctld alone. */
static gboolean has_known_address(const UnstartedView *view, const char *name)
{
    const NodeSet *nodeset = config_nodeset_of(view->config, name);

    if (!nodeset || view->config->uses_dns || view->slurmctld->version >= 2311)
        return TRUE;
    return config_on_controller(view->config, nodeset);
}

/* The nodes are asked one after another, so a silent one would hold up the rest. */
static gboolean can_be_asked(const UnstartedView *view, const Job *job)
{
    EACH (const char, name, job->nodes) {
        const Node *node = snapshot_find(view->nodes, name);

        if (!node || (node->flags & NODE_NOT_RESPONDING) || !has_known_address(view, name))
            return FALSE;
    }
    return TRUE;
}

static gboolean may_have_ended_unheard(const UnstartedView *view, const Job *job)
{
    return view->slurmctld->version < 2411 && view->now_ms - job->start_ms >= STEP_GIVES_UP_MS;
}

/* Slurm counts the wait against the job's time limit, and a job that has timed out is lost. */
static gint64 prolog_allowance_ms(const Job *job)
{
    if (job->end_ms <= job->start_ms)
        return PROLOG_MS;
    return MIN(PROLOG_MS, (job->end_ms - job->start_ms) / 2);
}

/* When the job's node must have its script. */
static gint64 due_ms(const UnstartedView *view, const Job *job)
{
    const Slurmctld *slurmctld = view->slurmctld;
    gint64 allowed_ms = slurmctld->batch_start_timeout_ms + MESSAGE_MS;

    if (slurmctld->has_prolog || same(job->reason, "Prolog"))
        allowed_ms = MAX(allowed_ms, prolog_allowance_ms(job));
    return MAX(job->start_ms + allowed_ms, view->takeover.found_ms);
}

GPtrArray *unstarted_suspects(const UnstartedView *view)
{
    GPtrArray *suspects = g_ptr_array_new();
    gint64 first_ms = last_start_before(view->queue, view->takeover.earliest_ms) - LAST_STARTS_MS;
    gint64 asking_ms = MAX(ASKING_MS, 2 * view->config->interval_ms);

    EACH (const Job, job, view->queue->all) {
        if (!same(job->state, "RUNNING") || !job->start_ms || job->start_ms < first_ms ||
            job->start_ms > view->takeover.latest_ms)
            continue;

        gint64 overdue_ms = view->now_ms - due_ms(view, job);

        if (overdue_ms < 0 || overdue_ms >= asking_ms)
            continue;
        if (can_be_asked(view, job) && !may_have_ended_unheard(view, job))
            array_add(suspects, job);
    }
    return suspects;
}

/* A job that has ended is not on its node either, and a requeue would run it again. */
static gboolean is_unchanged(const Job *before, const Jobs *later)
{
    EACH (const Job, job, later->all)
        if (same(job->id, before->id))
            return same(job->state, before->state) && same(job->reason, before->reason) &&
                   job->start_ms == before->start_ms && job->restarts == before->restarts;
    return FALSE;
}

GPtrArray *unstarted_plan(const Job *suspect, const Jobs *later)
{
    GPtrArray *actions = actions_new();

    if (is_unchanged(suspect, later))
        actions_add(actions, ACT_REQUEUE, suspect->id, cause_plain(CAUSE_JOB_NOT_STARTED));
    return actions;
}
