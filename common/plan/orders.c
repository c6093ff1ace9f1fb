#include "plan/orders.h"

#include "base/units.h"
#include "plan/evidence.h"
#include "plan/live_launch.h"

static gboolean is_up_and_lost(const NodeContext *c)
{
    return c->power == POWER_ON && evidence_is_lost(c);
}

static gboolean is_open_to_jobs(const NodeContext *c)
{
    return c->unwanted && node_is_open_to_jobs(c->node);
}

/* An instance that stays still needs its address set, and its key pushed. */
static void look_after(const NodeContext *c)
{
    if (!c->live || (c->power != POWER_ON && c->power != POWERING_UP) || evidence_is_lost(c))
        return;
    if (!c->live->batch->finished_ms)
        live_launch_follow(c);
    else if (c->live->ref || c->instance)
        live_launch_tend(c);
}

static gboolean is_held(const NodeContext *c)
{
    return view_is_held(c->view, c->live) && !is_up_and_lost(c);
}

/* Slurm's idle timer may power the node down all the same. Its instance stays, and no job can power
 * it up again. */
static void hold(const NodeContext *c)
{
    g_autofree char *until = time_format(c->live->held_ms);

    /* A drain would end a job that is waiting for the node to boot, so it comes after the boot. */
    gboolean boots_for_job = c->power == POWERING_UP && (c->node->flags & NODE_BUSY);

    context_act(c, boots_for_job || (c->node->flags & NODE_DRAIN) ? ACT_NO_OP : ACT_DRAIN, c->live,
                cause_new(CAUSE_HELD, " until %s", until));
    look_after(c);
}

static gboolean teardown_ends_job(const NodeContext *c)
{
    return c->view->forced && (c->node->flags & NODE_BUSY);
}

static void tear_down_now(const NodeContext *c)
{
    context_fail_node(c, cause_plain(CAUSE_TEARDOWN))->keeps_power = FALSE;
}

static void tear_down_powered_up(const NodeContext *c)
{
    /* A power-down would end an administrator's drain, but it leaves a DOWN and its reason. */
    gboolean is_drained = node_foreign_reason(c->node) != NULL;

    if (teardown_ends_job(c) || (is_drained && !node_has_job(c->node))) {
        tear_down_now(c);
        return;
    }
    if (!is_drained && !(c->node->flags & NODE_POWER_DOWN_REQUESTED))
        context_act(c, ACT_POWER_DOWN_ASAP, c->live, cause_plain(CAUSE_TEARDOWN));
    if (c->node->flags & NODE_BUSY)
        look_after(c);
}

/* A request that has no answer yet may have made one, and so may one that an old ledger lacks. */
static gboolean may_have_instance(const NodeContext *c)
{
    if (evidence_find_adoptable(c))
        return TRUE;
    if (c->live && batch_is_in_queue(c->live->batch) && !c->live->batch->owner_alive)
        return evidence_must_wait(c);
    if (c->live && !evidence_needs_instance(c) && !evidence_was_refused(c) && !evidence_is_lost(c))
        return TRUE;
    return evidence_must_wait(c);
}

/* The instance could register, and a job begin there, before our update reached Slurm. */
static gboolean may_soon_run_a_job(const NodeContext *c)
{
    unsigned flags = c->node->flags;

    return may_have_instance(c) && ((flags & NODE_BUSY) || !(flags & (NODE_DRAIN | NODE_DOWN)));
}

/* Draining a node that is powering up would requeue its job, so one that has a job is left to boot.
 */
static void tear_down_powering_up(const NodeContext *c)
{
    if (c->view->forced || !may_soon_run_a_job(c))
        tear_down_now(c);
    else if (c->node->flags & NODE_BUSY)
        look_after(c);
    else
        context_act(c, ACT_DRAIN, NULL, cause_plain(CAUSE_TEARDOWN));
}

/* Such a job gets its instance even in a teardown, since it would otherwise never run. */
static gboolean teardown_spares_power_up(const NodeContext *c)
{
    return c->power == POWERING_UP && !c->view->forced && evidence_job_would_end(c);
}

static void tear_down(const NodeContext *c)
{
    if (teardown_spares_power_up(c))
        return;
    if (c->power == POWER_ON)
        tear_down_powered_up(c);
    else if (c->power == POWERING_UP)
        tear_down_powering_up(c);
    else if (is_open_to_jobs(c))
        context_act(c, ACT_DRAIN, NULL, cause_plain(CAUSE_TEARDOWN));
}

void orders_plan(const NodeContext *c)
{
    Mode mode = c->view->records->mode;

    if (!c->nodeset || !c->node)
        return;
    if (mode == MODE_TEARDOWN)
        tear_down(c);
    else if (is_held(c))
        hold(c);
    else if (mode == MODE_PAUSED && is_open_to_jobs(c))
        context_act(c, ACT_DRAIN, NULL, cause_plain(CAUSE_PAUSED));
}

gboolean orders_allow_usual_rules(const NodeContext *c)
{
    Mode mode = c->view->records->mode;

    if (!c->nodeset || !c->node)
        return TRUE;
    if (mode == MODE_TEARDOWN && teardown_spares_power_up(c))
        return TRUE;
    /* Otherwise in a teardown, the usual rules only delete an unwanted instance and notice a lost
     * one. */
    if (mode == MODE_TEARDOWN)
        return c->live && (c->unwanted || (is_up_and_lost(c) && !teardown_ends_job(c)));
    if (is_held(c))
        return FALSE;
    return mode != MODE_PAUSED || !c->unwanted;
}

void orders_apply_pause(GPtrArray *actions)
{
    for (guint i = actions->len; i--;) {
        Action *action = actions->pdata[i];

        action->end.keeps_instance = TRUE;
        if (action_has(action, ACTION_WAITS_IN_PAUSE))
            g_ptr_array_remove_index(actions, i);
    }
}
