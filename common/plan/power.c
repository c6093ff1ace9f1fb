/* power.c - the rules for a node that has no machine and wants none. Only slurmsync acts on them,
 * so that a failing node cannot drive suspend and resume in a circle. */
#include "plan/case.h"

static gboolean is_plainly_off(const Node *node)
{
    return !(node->flags & ~(NODE_IDLE | NODE_POWERED_DOWN | NODE_NOT_RESPONDING));
}

/* A node that lost its machine did nothing wrong, and a pause has its own clock. */
static gboolean has_rested(const Case *c)
{
    return node_is_failed_for(c->node, REASON_LOST) || node_is_failed_for(c->node, REASON_PAUSED) ||
           c->view->now_ms - c->node->reason_ms >= c->view->config->cooldown_ms;
}

/* A job of several nodes could never be the probe, so we start one ourselves. */
static void plan_paused(const Case *c)
{
    gboolean failed = node_is_failed(c->node);

    if (c->pause->may_probe && !c->pause->stirring && (failed || is_plainly_off(c->node))) {
        c->pause->stirring = TRUE;
        if (failed)
            case_act(c, ACT_RETURN, NULL, "it is to probe node set %s", c->nodeset->name);
        case_act(c, ACT_POWER_UP, NULL, "it is to probe node set %s", c->nodeset->name);
    } else if (is_plainly_off(c->node)) {
        case_act(c, ACT_HOLD_BACK, NULL, "%s", c->pause->reason);
    }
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
    else if (is_plainly_off(c->node) &&
             hostlist_find(c->nodeset->nodes, c->name) < (int)c->nodeset->min)
        case_act(c, ACT_POWER_UP, NULL, "node set %s keeps %u up", c->nodeset->name,
                 c->nodeset->min);
}

/* SuspendTimeout only gives a machine time to go. Ending it early also ends a down or drain. */
void plan_falling(const Case *c)
{
    unsigned flags = c->node->flags;

    if (c->view->survey && !c->launches && !plan_find_heir(c) &&
        !(flags & (NODE_COMPLETING | NODE_DRAIN)) &&
        (!(flags & NODE_DOWN) || node_is_failed_for(c->node, REASON_LOST)))
        case_act(c, ACT_FREE, NULL, "it is powering down, and its machine is gone");
    else
        case_act(c, ACT_NONE, NULL, "it is powering down, and has no machine");
}
