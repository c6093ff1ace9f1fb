/* reasons.c - whose decision a node's state is. A reason outlives the state that it explained, so
 * it counts only beside the flags. An administrator's down or drain always brings its own. */
#include "plan/case.h"

static gboolean reason_starts(const Node *node, const char *prefix)
{
    return node->reason && g_str_has_prefix(node->reason, prefix);
}

gboolean node_is_silent(const Node *node)
{
    return (node->flags & (NODE_DOWN | NODE_DRAIN)) == NODE_DOWN &&
           same(node->reason, "Not responding");
}

/* Slurm drains it, with a reason such as "Low RealMemory" or "gres/gpu count reported lower". */
gboolean node_is_too_small(const Node *node)
{
    return (node->flags & (NODE_DOWN | NODE_DRAIN)) &&
           (reason_starts(node, "Low RealMemory") || reason_starts(node, "Low socket") ||
            reason_starts(node, "Low CPUs") || reason_starts(node, "Low TmpDisk") ||
            (reason_starts(node, "gres/") && strstr(node->reason, "count ")));
}

static gboolean is_ours(const Node *node)
{
    return reason_starts(node, REASON_PREFIX) || node_is_silent(node) || node_is_too_small(node) ||
           (!(node->flags & NODE_DRAIN) && (reason_starts(node, "ResumeTimeout reached") ||
                                            reason_starts(node, "Node unexpectedly rebooted")));
}

gboolean node_is_failed(const Node *node)
{
    return (node->flags & (NODE_DOWN | NODE_DRAIN)) && !(node->flags & NODE_REBOOTING) &&
           is_ours(node);
}

gboolean node_is_being_replaced(const Node *node)
{
    return reason_starts(node, REASON_PREFIX REASON_REPLACED);
}

gboolean node_is_blameless(const Node *node)
{
    return reason_starts(node, REASON_PREFIX REASON_LOST) ||
           reason_starts(node, REASON_PREFIX REASON_PAUSED) ||
           reason_starts(node, REASON_PREFIX REASON_HELD) ||
           reason_starts(node, REASON_PREFIX OVER_BUDGET) ||
           reason_starts(node, REASON_PREFIX REASON_TOO_FEW) || node_is_being_replaced(node);
}

gboolean node_is_plainly_off(const Node *node)
{
    return (node->flags & ~NODE_NOT_RESPONDING) == (NODE_IDLE | NODE_POWERED_DOWN);
}

const char *node_foreign_reason(const Node *node)
{
    return (node->flags & (NODE_DOWN | NODE_DRAIN)) && !is_ours(node) ? node->reason : NULL;
}
