/* nodes.c - the rules for a node and its live launch. In each function the first match wins. */
#include "plan/case.h"

/* A node that lost its machine did nothing wrong, so it returns with no cool-down. */
#define LOST "lost its machine"

enum {
    MAX_ATTEMPTS = 3 /* on one offer, when the cloud's own failure ended the last */
};

/* Our reasons, and the two that Slurm gives a node whose machine let it down. */
static gboolean reason_is_ours(const Node *node)
{
    return node->reason && (g_str_has_prefix(node->reason, REASON_PREFIX) ||
                            g_str_has_prefix(node->reason, "ResumeTimeout reached") ||
                            same(node->reason, "Not responding"));
}

/* We never drain, so a drained node is someone else's decision whatever its reason says. */
static gboolean is_failed(const Node *node)
{
    return (node->flags & (NODE_DOWN | NODE_DRAIN | NODE_REBOOTING)) == NODE_DOWN &&
           reason_is_ours(node);
}

static Action *give_back(const Case *c, const char *why)
{
    Action *action = case_act(c, ACT_GIVE_BACK, c->live, "%s", why);

    if ((c->node->flags & (NODE_DOWN | NODE_DRAIN)) && !reason_is_ours(c->node))
        action->kept_reason = c->node->reason;
    return action;
}

static void launch(const Case *c, gint64 offer_index, gint64 attempt, gint64 deadline_ms,
                   const char *why)
{
    const Offer *offer = c->nodeset->offers->pdata[offer_index];
    Action *action = case_act(c, ACT_LAUNCH, c->live, "%s; asking %s", why, offer->label);

    action->offer_index = offer_index;
    action->attempt = attempt;
    action->deadline_ms = deadline_ms;
}

static void launch_afresh(const Case *c, const char *why)
{
    launch(c, 0, 0, c->view->now_ms + c->view->config->resume_timeout_ms, why);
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
        "%s: %s says that it is %s%s%s", c->power == POWER_ON ? LOST : "failed to boot",
        c->live->batch->cloud, state, fault ? ": " : "", fault ? fault->message : "");

    give_back(c, why)->failed_boot = c->power != POWER_ON && c->instance;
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
    if (c->power == POWER_ON && live->state == LAUNCH_BOOTED &&
        !(c->node->flags & (NODE_DOWN | NODE_NOT_RESPONDING)))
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

static void plan_rising(const Case *c)
{
    const Launch *live = c->live;

    if (!live) {
        if (!adopt(c))
            launch_afresh(c, "Slurm is powering it up");
    } else if (!live->batch->settled_ms) {
        plan_unsettled(c);
    } else if (live->state == LAUNCH_SERVED || c->view->now_ms > live->batch->deadline_ms) {
        /* Slurm ignores a machine that booted before it asked. */
        if (!(is_lost(c) && adopt(c)))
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

static void plan_on(const Case *c)
{
    const Launch *live = c->live;

    if (live && !live->batch->settled_ms)
        plan_unsettled(c);
    else if ((!live || is_lost(c) || (!live->ref && !c->instance)) && adopt(c))
        return;
    else if (live && is_lost(c))
        lose(c);
    else if (is_failed(c->node) && !(c->node->flags & NODE_POWER_DOWN_ASKED))
        case_act(c, ACT_POWER_DOWN, live, "it is down: %s", c->node->reason);
    else if (live)
        tend(c);
    else
        case_act(c, ACT_NONE, NULL, "it is up, but the ledger knows no machine for it");
}

/* Only slurmsync does these, so that a failing node cannot drive suspend and resume in a circle. */
static void plan_off(const Case *c)
{
    const View *view = c->view;
    const Node *node = c->node;

    if (view->survey && is_failed(node) &&
        (g_str_has_prefix(node->reason, REASON_PREFIX LOST) ||
         view->now_ms - node->reason_ms >= view->config->cooldown_ms))
        case_act(c, ACT_RETURN, NULL, "it has rested since: %s", node->reason);
    else if (view->survey &&
             node->flags == (node->flags & (NODE_IDLE | NODE_POWERED_DOWN | NODE_NOT_RESPONDING)) &&
             hostlist_find(c->nodeset->nodes, c->name) < (int)c->nodeset->min)
        case_act(c, ACT_POWER_UP, NULL, "node set %s keeps %u up", c->nodeset->name,
                 c->nodeset->min);
    else
        case_act(c, ACT_NONE, NULL,
                 "Slurm has it powered down, and it has no machine; "
                 "\"scontrol update state=power_up\" would start it");
}

static void retire(const Case *c)
{
    if (!c->node)
        case_act(c, ACT_RETIRE, c->live, "it is in neither the configuration nor Slurm");
    else if (is_failed(c->node))
        case_act(c, ACT_RETIRE, c->live, "%s", c->node->reason)->failed_boot =
            c->live->state == LAUNCH_BOOTED && !c->live->fault;
    else
        case_act(c, ACT_RETIRE, c->live, "Slurm has powered it down");
}

void plan_node(const Case *c)
{
    if (c->live && c->unwanted)
        retire(c);
    else if (!c->nodeset)
        case_act(c, ACT_NONE, NULL, "it is in none of our node sets");
    else if (!c->node)
        case_act(c, ACT_ALERT, NULL,
                 "it is configured, but Slurm does not list it; check that "
                 "slurm.conf ends with \"Include cloud.conf\", and restart slurmctld");
    else if (c->power == POWER_RISING)
        plan_rising(c);
    else if (c->power == POWER_ON)
        plan_on(c);
    else if (c->power == POWER_OFF)
        plan_off(c);
    else if (c->power == POWER_FALLING)
        case_act(c, ACT_NONE, NULL, "it is powering down, and has no machine");
    else if (c->power == POWER_WANTED)
        case_act(c, ACT_NONE, NULL, "Slurm has yet to start powering it up");
    else
        case_act(c, ACT_NONE, NULL, "its state in Slurm is not one that we know");
}
