#include "model/node.h"

#define OUT_OF_SERVICE (NODE_DOWN | NODE_DRAIN)

Power node_power(const Node *node)
{
    if (!node || !(node->flags & (NODE_IDLE | NODE_BUSY | NODE_DOWN)))
        return POWER_UNKNOWN;
    if (node->flags & NODE_POWERING_DOWN)
        return POWERING_DOWN;
    /* A repeated power_up sets POWERED_DOWN beside POWERING_UP, so the latter is tested first. */
    if (node->flags & NODE_POWERING_UP)
        return POWERING_UP;
    if (!(node->flags & NODE_POWERED_DOWN))
        return POWER_ON;
    if (node->flags & (NODE_BUSY | NODE_POWER_UP_REQUESTED))
        return POWER_UP_REQUESTED;
    return POWER_OFF;
}

gboolean node_has_job(const Node *node)
{
    return node && (node->flags & (NODE_BUSY | NODE_COMPLETING));
}

gboolean node_is_plainly_off(const Node *node)
{
    return (node->flags & ~NODE_NOT_RESPONDING) == (NODE_IDLE | NODE_POWERED_DOWN);
}

gboolean node_is_open_to_jobs(const Node *node)
{
    return !(node->flags & (OUT_OF_SERVICE | NODE_BUSY));
}

/* Slurm never drains a node for a reason that it gives with DOWN, so such a drain is someone's. */
CauseCode node_cause(const Node *node)
{
    if (!node || !(node->flags & OUT_OF_SERVICE))
        return CAUSE_NONE;
    if ((node->flags & NODE_DRAIN) && cause_has(node->reason_code, CAUSE_SLURM_SETS_DOWN))
        return CAUSE_NONE;
    return node->reason_code;
}

gboolean node_is_failed(const Node *node)
{
    return node_cause(node) != CAUSE_NONE && !(node->flags & NODE_REBOOTING);
}

const char *node_foreign_reason(const Node *node)
{
    if (!(node->flags & OUT_OF_SERVICE) || node_cause(node) != CAUSE_NONE)
        return NULL;
    return node->reason;
}

const char *node_describe(const Node *node)
{
    static const char *const words[] = {
        [POWER_UNKNOWN] = "unknown", [POWER_OFF] = "off", [POWER_UP_REQUESTED] = "booting",
        [POWERING_UP] = "booting",   [POWER_ON] = "idle", [POWERING_DOWN] = "stopping",
    };

    if (node && (node->flags & NODE_DOWN))
        return "down";
    if (node && (node->flags & NODE_DRAIN))
        return node->flags & NODE_BUSY ? "draining" : "drained";
    if (node_power(node) == POWER_ON && node_has_job(node))
        return "busy";
    return words[node_power(node)];
}

const char *node_reason(const Node *node)
{
    if (!node || !node->reason || !(node->flags & OUT_OF_SERVICE))
        return NULL;
    if (g_str_has_prefix(node->reason, REASON_PREFIX))
        return node->reason + strlen(REASON_PREFIX);
    return node->reason;
}

static void node_free(void *data)
{
    Node *node = data;

    g_free(node->reason);
    g_free(node);
}

Snapshot *snapshot_new(void)
{
    Snapshot *snapshot = g_new(Snapshot, 1);

    snapshot->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    snapshot->states = g_ptr_array_new_with_free_func(node_free);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_hash_table_unref(snapshot->by_name);
    g_ptr_array_unref(snapshot->states);
    g_free(snapshot);
}

void snapshot_add(Snapshot *snapshot, const GPtrArray *names, const Node *state)
{
    Node *node = g_new(Node, 1);

    *node = *state;
    node->reason = g_strdup(state->reason);
    node->reason_code = cause_of_reason(state->reason);
    g_ptr_array_add(snapshot->states, node);
    EACH (const char, name, names)
        g_hash_table_insert(snapshot->by_name, g_strdup(name), node);
}

const Node *snapshot_find(const Snapshot *snapshot, const char *name)
{
    return g_hash_table_lookup(snapshot->by_name, name);
}
