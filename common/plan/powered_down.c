/* powered_down.c - only slurmsync returns a node to service or powers one up, so that a failing
 * node cannot drive suspend and resume in a circle. */
#include "plan/powered_down.h"

#include "plan/evidence.h"
#include "plan/slices.h"
#include "plan/stopped.h"
#include "plan/upkeep.h"

/* Slurm keeps the address until SuspendTimeout ends, and by then it may be another instance's. */
void powered_down_clear_address(const NodeContext *c)
{
    if (!c->node || !c->nodeset || (c->node->flags & NODE_COMPLETING) ||
        config_on_controller(c->view->config, c->nodeset))
        return;
    EACH (const Launch, launch, c->launches) {
        if (launch->address_set) {
            context_act(c, ACT_CLEAR_ADDRESS, NULL, cause_plain(CAUSE_ADDRESS_RELEASED));
            return;
        }
    }
}

static gboolean skips_cooldown(const Node *node)
{
    return cause_has(node->reason_code, CAUSE_SKIPS_COOLDOWN);
}

/* Slurm gives a node jobs the moment its SuspendTimeout ends, and the power-down has ended any
 * drain that it had. So the drain cannot wait until the node is off. */
static gboolean needs_drain_for_suspension(const NodeContext *c)
{
    return c->suspension && c->power == POWERING_DOWN && node_is_open_to_jobs(c->node);
}

static void drain_for_suspension(const NodeContext *c)
{
    context_act(c, ACT_DRAIN, NULL, cause_copy(&c->suspension->cause));
}

static void delete_failed(const NodeContext *c)
{
    Action *action = context_act(c, ACT_DELETE, c->live, cause_from_reason(c->node->reason));

    if (c->live->state == LAUNCH_BOOTED && !c->live->fault && !skips_cooldown(c->node))
        action_count_failed_boot(action);
}

void powered_down_end_launch(const NodeContext *c)
{
    /* Or a probe that powers down again between two of slurmsync's passes would go unnoticed. */
    if (c->node && !node_is_failed(c->node) && evidence_registered_unnoticed(c))
        context_act(c, ACT_MARK_REGISTERED, c->live, cause_plain(CAUSE_REGISTERED));

    if (!c->node)
        context_act(c, ACT_DELETE, c->live, cause_plain(CAUSE_NODE_UNKNOWN));
    else if (node_is_failed(c->node))
        delete_failed(c);
    else if (stopped_should_keep(c))
        context_act(c, ACT_STOP, c->live, cause_plain(CAUSE_POWERED_DOWN));
    else
        context_act(c, ACT_DELETE, c->live, cause_plain(CAUSE_POWERED_DOWN));

    if (needs_drain_for_suspension(c))
        drain_for_suspension(c);
}

/* Such a host may still be shutting down, although no listing shows it. */
static gboolean may_be_standing_host(const NodeContext *c)
{
    EACH (const Offer, offer, c->nodeset->offers)
        if (config_cloud(c->view->config, offer->cloud)->type->standing)
            return TRUE;
    return FALSE;
}

/* A job that began under the old definition would be requeued when Slurm reads the new one. */
static gboolean awaits_restart(const NodeContext *c)
{
    return node_cause(c->node) == CAUSE_NEW_DEFINITION &&
           c->view->slurmctld.started_ms <= c->node->reason_ms;
}

/* SuspendTimeout only gives an instance time to go. But ending it early also ends a DOWN or a
 * DRAIN, so the node must have none that is worth keeping. */
static gboolean may_end_suspend_timeout(const NodeContext *c)
{
    unsigned flags = c->node->flags;

    if (c->view->pass != PASS_SYNC || c->launches || evidence_find_adoptable(c) ||
        may_be_standing_host(c))
        return FALSE;
    if ((flags & NODE_COMPLETING) || awaits_restart(c))
        return FALSE;
    /* Until the next pass drained it, Slurm could give it a job that cannot get an instance. */
    if (c->suspension && !c->suspension->may_probe)
        return FALSE;
    return !(flags & (NODE_DOWN | NODE_DRAIN)) || skips_cooldown(c->node);
}

static void keep_from_jobs(const NodeContext *c, CauseCode cause)
{
    if (node_is_open_to_jobs(c->node))
        context_act(c, ACT_DRAIN, NULL, cause_plain(cause));
}

/* generate can give a node its new definition only while it has no job. A node of a slice cannot
 * come back by itself. */
static CauseCode cause_to_keep_from_jobs(const NodeContext *c)
{
    if (c->nodeset->redefined)
        return CAUSE_OLD_DEFINITION;
    return slice_of(c) && slice_is_blocked(slice_of(c)) ? CAUSE_SLICE_INCOMPLETE : CAUSE_NONE;
}

static gboolean is_needed_by_slice(const NodeContext *c)
{
    return slice_of(c) && slice_of(c)->wanting && (!c->suspension || c->suspension->may_probe);
}

static void power_up_for_slice(const NodeContext *c)
{
    if (node_is_failed(c->node))
        context_act(c, ACT_RETURN_TO_SERVICE, NULL, cause_plain(CAUSE_SLICE_NEEDS_NODE));
    context_act(c, ACT_POWER_UP, NULL, cause_plain(CAUSE_SLICE_NEEDS_NODE));
}

void powering_down_plan(const NodeContext *c)
{
    if (cause_to_keep_from_jobs(c) != CAUSE_NONE)
        keep_from_jobs(c, cause_to_keep_from_jobs(c));
    else if (may_end_suspend_timeout(c))
        context_act(c, ACT_MARK_POWERED_DOWN, NULL, cause_plain(CAUSE_NO_INSTANCE));
    else if (needs_drain_for_suspension(c))
        drain_for_suspension(c);
    else
        context_act(c, ACT_NO_OP, NULL, cause_new(CAUSE_NO_INSTANCE, ", and is powering down"));
}

static gboolean has_cooled_down(const NodeContext *c)
{
    return view_age_ms(c->view, c->node->reason_ms) >= c->view->config->cooldown_ms;
}

/* After its cooldown only the suspension keeps a failed node out, so its reason must say that. */
static gboolean has_outdated_reason(const NodeContext *c)
{
    return node_is_failed(c->node) && has_cooled_down(c) &&
           node_cause(c->node) != c->suspension->cause.code;
}

/* A job of several nodes could never be the probe, so we power a node up ourselves. */
static void plan_suspended(const NodeContext *c)
{
    Suspension *suspension = c->suspension;
    gboolean is_failed = node_is_failed(c->node), is_off = node_is_plainly_off(c->node);

    if (suspension->may_probe && !suspension->has_booting_node && (is_failed || is_off)) {
        suspension->has_booting_node = TRUE;
        if (is_failed)
            context_act(c, ACT_RETURN_TO_SERVICE, NULL, cause_plain(CAUSE_PROBE));
        context_act(c, ACT_POWER_UP, NULL, cause_plain(CAUSE_PROBE));
    } else if (is_off || has_outdated_reason(c)) {
        drain_for_suspension(c);
    }
}

static void plan_failed(const NodeContext *c)
{
    if (!skips_cooldown(c->node) && !has_cooled_down(c))
        return;

    g_auto(Cause) former = cause_from_reason(c->node->reason);

    context_act(c, ACT_RETURN_TO_SERVICE, NULL,
                cause_new(CAUSE_READY_AGAIN, "; its reason was: %s", former.text));
}

void powered_down_plan(const NodeContext *c)
{
    if (cause_to_keep_from_jobs(c) != CAUSE_NONE)
        keep_from_jobs(c, cause_to_keep_from_jobs(c));
    else if (awaits_restart(c))
        context_act(c, ACT_NO_OP, NULL, cause_plain(CAUSE_NEW_DEFINITION));
    else if (is_needed_by_slice(c))
        power_up_for_slice(c);
    else if (c->view->pass != PASS_SYNC)
        context_act(c, ACT_NO_OP, NULL,
                    cause_new(CAUSE_NO_INSTANCE, ", and is powered down; \"scontrol update "
                                                 "state=power_up\" would start it"));
    else if (c->suspension)
        plan_suspended(c);
    else if (node_is_failed(c->node))
        plan_failed(c);
    else if (node_is_plainly_off(c->node))
        upkeep_plan_power_up(c);
}

/* A node that is about to be drained is scheduled again when its drain ends. */
static gboolean is_wanted_in_service(const NodeContext *c)
{
    return c->view->records->mode == MODE_NORMAL && !view_is_held(c->view, c->live) &&
           !c->suspension && cause_to_keep_from_jobs(c) == CAUSE_NONE;
}

void powered_down_return_unscheduled(const NodeContext *c)
{
    if (!c->nodeset || !c->node || !node_is_plainly_off(c->node) ||
        !(c->node->flags & NODE_NOT_RESPONDING))
        return;
    if (view_may_have_unscheduled_nodes(c->view) && is_wanted_in_service(c))
        context_act(c, ACT_RETURN_TO_SERVICE, NULL, cause_plain(CAUSE_NOT_SCHEDULED));
}

static void drain_nodeset(Plan *plan, const NodeSet *nodeset)
{
    g_autoptr(GPtrArray) names = hostlist_names(nodeset->nodes);

    EACH (const char, name, names) {
        /* An action outlives `names`, so it borrows the snapshot's copy of the name. */
        void *kept_name = NULL;

        if (!g_hash_table_lookup_extended(plan->view->slurm->by_name, name, &kept_name, NULL))
            continue;

        const NodeContext c = context_of(plan, kept_name);
        gboolean is_planned = g_hash_table_contains(plan->planned, name);

        if (node_is_plainly_off(c.node) || (!is_planned && needs_drain_for_suspension(&c)))
            drain_for_suspension(&c);
    }
}

void powered_down_drain_suspended(Plan *plan)
{
    g_autoptr(GPtrArray) nodesets = g_ptr_array_new();

    EACH (const Action, action, plan->actions) {
        if (action->kind != ACT_FAIL_NODE)
            continue;

        const NodeSet *nodeset = config_nodeset_of(plan->view->config, action->node);

        if (g_hash_table_contains(plan->suspensions, nodeset) &&
            !g_ptr_array_find(nodesets, nodeset, NULL))
            array_add(nodesets, nodeset);
    }
    EACH (const NodeSet, nodeset, nodesets)
        drain_nodeset(plan, nodeset);
}
