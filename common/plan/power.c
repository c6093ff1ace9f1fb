/* power.c - the rules for a node that has no machine and wants none. Only slurmsync brings one
 * back, so that a failing node cannot drive suspend and resume in a circle. */
#include "plan/case.h"

static gboolean has_rested(const Case *c)
{
    return node_is_blameless(c->node) ||
           c->view->now_ms - c->node->reason_ms >= c->view->config->cooldown_ms;
}

/* A job of several nodes could never be the probe, so we start one ourselves. */
static void plan_paused(const Case *c)
{
    gboolean failed = node_is_failed(c->node);

    if (c->pause->may_probe && !c->pause->stirring && (failed || node_is_plainly_off(c->node))) {
        c->pause->stirring = TRUE;
        if (failed)
            case_act(c, ACT_RETURN, NULL, "it is to probe node set %s", c->nodeset->name);
        case_act(c, ACT_POWER_UP, NULL, "it is to probe node set %s", c->nodeset->name);
    } else if (node_is_plainly_off(c->node)) {
        case_act(c, ACT_HOLD_BACK, NULL, "%s", c->pause->reason);
    }
}

static gboolean take_shortage(const Case *c)
{
    Stock *stock = plan_stock(c);

    return stock->surplus < 0 && ++stock->surplus <= 0;
}

void plan_off(const Case *c)
{
    if (!c->view->survey || c->nodeset->retiring)
        case_act(c, ACT_NONE, NULL,
                 "Slurm has it powered down, and it has no machine; \"scontrol update "
                 "state=power_up\" would start it");
    else if (c->pause)
        plan_paused(c);
    else if (node_is_failed(c->node) && has_rested(c))
        case_act(c, ACT_RETURN, NULL, "it has rested since: %s", c->node->reason);
    else if (node_is_plainly_off(c->node) &&
             hostlist_find(c->nodeset->nodes, c->name) < (int)c->nodeset->min)
        case_act(c, ACT_POWER_UP, NULL, "node set %s keeps %u up", c->nodeset->name,
                 c->nodeset->min);
    else if (node_is_plainly_off(c->node) && c->nodeset->spare && take_shortage(c))
        case_act(c, ACT_POWER_UP, NULL, "node set %s keeps %d idle nodes ready", c->nodeset->name,
                 (int)c->nodeset->spare);
}

static void hold_back_all(const Plan *plan, const NodeSet *nodeset)
{
    g_autoptr(GPtrArray) names = hostlist_names(nodeset->nodes);

    EACH (const char, name, names) {
        void *kept = NULL; /* an action outlives `names`, and the snapshot outlives the action */

        if (!g_hash_table_lookup_extended(plan->view->slurm->by_name, name, &kept, NULL))
            continue;

        const Case c = case_of(plan, kept);
        if (node_is_plainly_off(c.node))
            case_act(&c, ACT_HOLD_BACK, NULL, "%s", c.pause->reason);
    }
}

void plan_hold_backs(const Plan *plan)
{
    g_autoptr(GPtrArray) nodesets = g_ptr_array_new();

    EACH (const Action, action, g_hash_table_size(plan->pauses) ? plan->actions : NULL) {
        const NodeSet *nodeset = config_nodeset_of(plan->view->config, action->node);

        if (action->kind == ACT_GIVE_BACK && g_hash_table_contains(plan->pauses, nodeset) &&
            !g_ptr_array_find(nodesets, nodeset, NULL))
            array_add(nodesets, nodeset);
    }
    EACH (const NodeSet, nodeset, nodesets)
        hold_back_all(plan, nodeset);
}

static gboolean may_be_standing(const Case *c)
{
    EACH (const Offer, offer, c->nodeset->offers)
        if (config_cloud(c->view->config, offer->cloud)->type->standing)
            return TRUE;
    return FALSE;
}

/* SuspendTimeout only gives a machine time to go. Ending it early also ends a down or drain. */
void plan_falling(const Case *c)
{
    unsigned flags = c->node->flags;

    if (c->view->survey && !c->launches && !plan_find_heir(c) && !may_be_standing(c) &&
        !(flags & (NODE_COMPLETING | NODE_DRAIN)) &&
        (!(flags & NODE_DOWN) || node_is_blameless(c->node)))
        case_act(c, ACT_FREE, NULL, "it is powering down, and its machine is gone");
    else
        case_act(c, ACT_NONE, NULL, "it is powering down, and has no machine");
}
