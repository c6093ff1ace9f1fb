/* nodes.c - the rules for a node and its live launch. In each function the first match wins. */
#include "plan/case.h"

#define TIMEOUT_SLACK_MS (45 * SECOND_MS)

enum {
    MAX_ATTEMPTS = 3 /* on one offer, when the cloud's own failure ended the last */
};

static Action *give_back(const Case *c, const char *why)
{
    Action *action = case_act(c, ACT_GIVE_BACK, c->live, "%s", why);

    action->kept_reason = node_foreign_reason(c->node);
    action->keeps_power = action->kept_reason && c->power == POWER_ON;
    return action;
}

static Action *launch(const Case *c, gint64 offer_index, gint64 attempt, gint64 deadline_ms,
                      const char *why)
{
    const Offer *offer = c->nodeset->offers->pdata[offer_index];
    Action *action = case_act(c, ACT_LAUNCH, c->live, "%s; asking %s", why, offer->label);

    action->offer_index = offer_index;
    action->attempt = attempt;
    action->deadline_ms = deadline_ms;
    return action;
}

static void launch_afresh(const Case *c, const char *why)
{
    gint64 deadline_ms = c->view->now_ms + c->view->config->resume_timeout_ms;

    if (case_must_wait(c))
        return;
    if (c->nodeset->retiring) {
        give_back(c, "it is no longer in cluster.yaml; restart slurmctld");
    } else if (!c->pause) {
        launch(c, 0, 0, deadline_ms, why);
    } else if (c->pause->may_probe) {
        c->pause->may_probe = FALSE;
        launch(c, 0, 0, deadline_ms, "it probes whether machines boot again")->probing =
            c->pause->breaker;
    } else {
        give_back(c, c->pause->reason);
    }
}

static void fall_back(const Case *c)
{
    const Launch *live = c->live;
    const Batch *batch = live->batch;
    gboolean again =
        fault_is_passing(live->fault) && batch->operation && batch->attempt + 1 < MAX_ATTEMPTS;
    gint64 next = batch->offer_index + !again;

    if (next >= c->nodeset->offers->len || (c->node->flags & NODE_DOWN) ||
        c->view->now_ms > batch_last_call_ms(batch, c->view->config->resume_timeout_ms))
        give_back(c, live->cause);
    else
        launch(c, next, again ? batch->attempt + 1 : 0, batch->deadline_ms, live->cause);
}

static gboolean is_lost(const Case *c)
{
    if (c->sighting == SEEN_GONE)
        return TRUE;
    if (!c->instance || (c->node->flags & NODE_REBOOTING))
        return FALSE;
    return c->power == POWER_ON ? instance_is_dead(c->instance)
                                : instance_is_stillborn(c->instance);
}

static void lose(const Case *c)
{
    const Instance *last = survey_last_word(c->view->survey, c->live);
    const GError *fault = last ? last->fault : NULL;
    const char *state = instance_state_name(c->instance ? c->instance->state : INSTANCE_GONE);
    g_autofree char *why = g_strdup_printf(
        "%s: %s says that it is %s%s%s", c->power == POWER_ON ? REASON_LOST : "failed to boot",
        c->live->batch->cloud, state, fault ? ": " : "", fault ? fault->message : "");

    if (!case_must_wait(c))
        give_back(c, why)->failed_boot = c->power != POWER_ON && c->instance;
}

/* Slurm has drained it and requeued its job, and would let the machine idle. */
static gboolean refuse_small_machine(const Case *c)
{
    const Shape *shape = &c->nodeset->shape;
    const char *found =
        c->view->hardware ? g_hash_table_lookup(c->view->hardware, c->nodeset->name) : NULL;

    if (!c->live || !(c->node->flags & NODE_INVALID) || (c->node->flags & NODE_BUSY) ||
        !node_is_too_small(c->node))
        return FALSE;

    g_autofree char *why = g_strdup_printf(
        "its machine is smaller than the shape of %" G_GINT64_FORMAT " CPUs, %" G_GINT64_FORMAT
        " MiB and %" G_GINT64_FORMAT " GPUs: %s%s%s; correct \"shape\"",
        shape->cpus, shape->memory_mib, shape->gpus, c->node->reason, found ? ", with " : "",
        found ?: "");
    give_back(c, why)->failed_boot = TRUE;
    return TRUE;
}

static gboolean adopt(const Case *c)
{
    const Instance *heir = plan_find_heir(c);

    if (!heir)
        return FALSE;

    Action *action = case_act(c, ACT_ADOPT, c->live,
                              "it is in use, and a machine of ours that "
                              "the ledger lacked is running for it");
    action->instance = heir;
    action->serving = c->power == POWER_ON;
    action->deadline_ms = c->view->now_ms + c->view->config->resume_timeout_ms;
    return TRUE;
}

/* The machine is there, as far as anyone knows. */
static void tend(const Case *c)
{
    const Launch *live = c->live;
    const char *address =
        c->instance && c->instance->address ? c->instance->address : live->address;
    gboolean moved = !same(address, live->address);

    if (c->instance && (!live->ref || moved))
        case_act(c, ACT_NOTE, live, "its machine has appeared, or has a new address");
    if (address && (!live->announced || moved))
        case_act(c, ACT_ANNOUNCE, live, "Slurm needs its machine's address");
    else if (address && c->instance && c->power == POWER_ON &&
             (c->node->flags & (NODE_NOT_RESPONDING | NODE_DOWN)) == NODE_NOT_RESPONDING)
        case_act(c, ACT_ANNOUNCE, live, "Slurm cannot reach it, and may have lost its address");
    if (c->power == POWER_ON && live->state == LAUNCH_BOOTED &&
        !(c->node->flags & (NODE_DOWN | NODE_NOT_RESPONDING | NODE_INVALID)))
        case_act(c, ACT_SERVE, live, "its slurmd has registered");
    case_act(c, ACT_NONE, live, "it has a machine");
}

static void plan_unsettled(const Case *c)
{
    if (c->live->batch->attended)
        case_act(c, ACT_NONE, c->live, "its launch is under way");
    else
        case_act(c, ACT_FINISH, c->live, "no program is seeing its launch through");
    /* The first machines of a large batch can register long before its last is made. */
    if (c->instance && c->instance->address && !instance_is_stillborn(c->instance))
        tend(c);
}

/* Slurm is slow to see that ResumeTimeout has ended, so only its own call is prompt news. */
static gboolean is_from_earlier_power_up(const Case *c)
{
    return c->live->state == LAUNCH_SERVED ||
           c->view->now_ms > c->live->batch->deadline_ms + (c->view->called ? 0 : TIMEOUT_SLACK_MS);
}

static void plan_rising(const Case *c)
{
    const Launch *live = c->live;

    if (!live) {
        if (!adopt(c))
            launch_afresh(c, "Slurm is powering it up");
    } else if (!live->batch->settled_ms) {
        plan_unsettled(c);
    } else if (is_from_earlier_power_up(c)) {
        /* Slurm ignores a machine that booted before it asked. */
        if (!adopt(c))
            launch_afresh(c, "Slurm is powering it up anew");
    } else if (live->fault && (!c->instance || instance_is_stillborn(c->instance))) {
        fall_back(c);
    } else if (is_lost(c)) {
        if (!adopt(c))
            lose(c);
    } else {
        tend(c);
    }
}

/* Two machines claim the node, and the one that Slurm talks to is not the ledger's. */
static gboolean has_usurper(const Case *c)
{
    const Instance *heir = plan_find_heir(c);

    return heir && case_points_at_other(c, heir);
}

/* Why it should go once it has no job, or NULL. */
static const char *reason_to_power_down(const Case *c)
{
    /* A power-down would end an administrator's drain. Slurm's idle timer does not. */
    if ((c->node->flags & NODE_POWER_DOWN_ASKED) || node_foreign_reason(c->node))
        return NULL;
    if (node_is_failed(c->node))
        return c->node->reason;
    if (c->nodeset->retiring)
        return "it is no longer in cluster.yaml";
    EACH (const Launch, launch, c->launches)
        if (launch->state == LAUNCH_RETIRED && case_may_be_served_by(c, launch))
            return "a machine that was to be deleted may have registered for it";
    return NULL;
}

static void plan_on(const Case *c)
{
    const Launch *live = c->live;

    if (live && !live->batch->settled_ms)
        plan_unsettled(c);
    else if ((!live || is_lost(c) || (!live->ref && !c->instance)) && adopt(c))
        return;
    else if (live && is_lost(c))
        lose(c);
    else if (reason_to_power_down(c))
        case_act(c, ACT_POWER_DOWN, live, "%s", reason_to_power_down(c));
    else if (!live)
        case_act(c, ACT_NONE, NULL, "it is up, but the ledger knows no machine for it");
    else if (!has_usurper(c))
        tend(c);
    else if (!(c->node->flags & (NODE_BUSY | NODE_COMPLETING)))
        adopt(c);
}

static void retire(const Case *c)
{
    if (!c->node)
        case_act(c, ACT_RETIRE, c->live, "it is in neither the configuration nor Slurm");
    else if (node_is_failed(c->node))
        case_act(c, ACT_RETIRE, c->live, "%s", c->node->reason)->failed_boot =
            c->live->state == LAUNCH_BOOTED && !c->live->fault &&
            !node_is_failed_for(c->node, REASON_PAUSED) &&
            !node_is_failed_for(c->node, REASON_LOST);
    else
        case_act(c, ACT_RETIRE, c->live, "Slurm has powered it down");
}

/* Slurm keeps the address until SuspendTimeout ends, and by then it may be another machine's. */
static void clear_address(const Case *c)
{
    if (!c->node || !c->nodeset || (c->node->flags & NODE_COMPLETING) ||
        config_on_controller(c->view->config, c->nodeset))
        return;
    EACH (const Launch, launch, c->launches) {
        if (launch->announced) {
            case_act(c, ACT_UNADDRESS, NULL, "its machine is going");
            return;
        }
    }
}

void plan_node(const Case *c)
{
    if (c->unwanted)
        clear_address(c);
    if (c->live && c->unwanted)
        retire(c);
    else if (!c->nodeset)
        case_act(c, ACT_NONE, NULL, "it is in none of our node sets");
    else if (!c->node)
        case_act(c, ACT_ALERT, NULL,
                 "it is configured, but Slurm does not list it; check that "
                 "slurm.conf ends with \"Include cloud.conf\", and restart slurmctld");
    else if (refuse_small_machine(c))
        return;
    else if (c->power == POWER_RISING)
        plan_rising(c);
    else if (c->power == POWER_ON)
        plan_on(c);
    else if (c->power == POWER_OFF)
        plan_off(c);
    else if (c->power == POWER_FALLING)
        plan_falling(c);
    else if (c->power == POWER_WANTED)
        case_act(c, ACT_NONE, NULL, "Slurm has yet to start powering it up");
    else
        case_act(c, ACT_NONE, NULL, "its state in Slurm is not one that we know");
}
