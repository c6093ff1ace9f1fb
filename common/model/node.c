#include "model/node.h"

Power node_power(const Node *node)
{
    if (!node || !(node->flags & (NODE_IDLE | NODE_BUSY | NODE_DOWN)))
        return POWER_UNKNOWN;
    if (node->flags & NODE_POWERING_DOWN)
        return POWER_FALLING;
    /* Tested first, as a repeated power_up sets POWERED_DOWN beside it. */
    if (node->flags & NODE_POWERING_UP)
        return POWER_RISING;
    if (!(node->flags & NODE_POWERED_DOWN))
        return POWER_ON;
    return node->flags & (NODE_BUSY | NODE_POWER_UP_ASKED) ? POWER_WANTED : POWER_OFF;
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

    *node = (Node){ state->flags, g_strdup(state->reason), state->reason_ms };
    g_ptr_array_add(snapshot->states, node);
    EACH (const char, name, names)
        g_hash_table_insert(snapshot->by_name, g_strdup(name), node);
}

const Node *snapshot_find(const Snapshot *snapshot, const char *name)
{
    return g_hash_table_lookup(snapshot->by_name, name);
}

const char *node_describe(const Node *node)
{
    static const char *const words[] = {
        [POWER_UNKNOWN] = "unknown", [POWER_OFF] = "off", [POWER_WANTED] = "booting",
        [POWER_RISING] = "booting",  [POWER_ON] = "idle", [POWER_FALLING] = "stopping"
    };
    Power power = node_power(node);

    if (node && (node->flags & (NODE_DOWN | NODE_DRAIN)))
        return node->flags & NODE_DOWN ? "down" : node->flags & NODE_BUSY ? "draining" : "drained";
    return node && power == POWER_ON && (node->flags & (NODE_BUSY | NODE_COMPLETING))
               ? "busy"
               : words[power];
}

const char *node_reason(const Node *node)
{
    if (!node || !node->reason || !(node->flags & (NODE_DOWN | NODE_DRAIN)))
        return NULL;
    return node->reason +
           (g_str_has_prefix(node->reason, REASON_PREFIX) ? strlen(REASON_PREFIX) : 0);
}
