#include "plan/maintenance.h"

#include "plan/time_limits.h"

/* Takes `maintenance`, and gives the one of its name that `wanted` has from now on. */
static Maintenance *want(GPtrArray *wanted, GHashTable *by_name, Maintenance *maintenance)
{
    Maintenance *known = g_hash_table_lookup(by_name, maintenance->name);

    if (known) {
        maintenance_free(maintenance);
        return known;
    }
    g_ptr_array_add(wanted, maintenance);
    index_put(by_name, maintenance->name, maintenance);
    return maintenance;
}

/* The latest end of its offers, or 0 if one has none that is known ahead. */
static gint64 end_of_nodeset(const View *view, const NodeSet *nodeset)
{
    gint64 latest_ms = 0;

    if (nodeset->retiring || view->records->mode == MODE_TEARDOWN)
        return 0;
    EACH (const Offer, offer, nodeset->offers) {
        gint64 end_ms = offer->flex_start ? 0 : time_limits_end_for_offer(view, nodeset, offer, 0);

        if (!end_ms)
            return 0;
        latest_ms = MAX(latest_ms, end_ms);
    }
    return latest_ms > view->now_ms ? latest_ms : 0;
}

/* So a job that is too long for every offer waits in the queue, and is not given nodes in vain. */
static void want_nodesets(const View *view, GPtrArray *wanted, GHashTable *by_name)
{
    EACH (const NodeSet, nodeset, view->config->nodesets) {
        gint64 end_ms = end_of_nodeset(view, nodeset);
        g_autoptr(GPtrArray) names = end_ms ? hostlist_names(nodeset->nodes) : NULL;

        EACH (const char, name, names) {
            Maintenance *whole = maintenance_new(MAINTENANCE_OF_NODESET, nodeset->name, end_ms);

            if (snapshot_find(view->slurm, name))
                g_ptr_array_add(want(wanted, by_name, whole)->nodes, g_strdup(name));
            else
                maintenance_free(whole);
        }
    }
}

/* When the jobs on the node's instance must have ended, or 0 if the ledger knows of no such time.
 */
static gint64 end_of_node(const NodeContext *c)
{
    if (!c->live || !c->nodeset || !c->node || c->unwanted)
        return 0;
    return time_limits_end_for_batch(c->view, c->nodeset, c->live->batch);
}

static void want_batches(Plan *plan, GPtrArray *wanted, GHashTable *by_name)
{
    EACH (const Launch, launch, plan->view->records->launches) {
        const NodeContext c = context_of(plan, launch->node);

        if (launch != c.live || !end_of_node(&c))
            continue;

        Maintenance *own =
            maintenance_new(MAINTENANCE_OF_BATCH, launch->batch->id, end_of_node(&c));

        g_ptr_array_add(want(wanted, by_name, own)->nodes, g_strdup(c.name));
    }
}

/* A ledger that was lost or restored does not know when the node's instance ends, but Slurm does.
 */
static gboolean is_still_needed(const NodeContext *c, const Maintenance *existing)
{
    if (!c->node || c->unwanted)
        return FALSE;
    if (!c->live || !c->live->ref)
        return !end_of_node(c);
    return !end_of_node(c) && (same(c->live->batch->id, existing->owner) || !c->instance);
}

static void want_existing(Plan *plan, GPtrArray *wanted, GHashTable *by_name)
{
    EACH (const Maintenance, existing, plan->view->maintenances) {
        if (existing->kind != MAINTENANCE_OF_BATCH)
            continue;
        EACH (const char, name, existing->nodes) {
            const NodeContext c = context_of(plan, name);

            if (is_still_needed(&c, existing))
                g_ptr_array_add(want(wanted, by_name, maintenance_from_name(existing->name))->nodes,
                                g_strdup(name));
        }
    }
}

static gboolean has_same_nodes(const Maintenance *one, const Maintenance *other)
{
    g_autoptr(GHashTable) names = index_new();

    EACH (char, name, one->nodes)
        g_hash_table_add(names, name);
    EACH (const char, name, other->nodes)
        if (!g_hash_table_contains(names, name))
            return FALSE;
    return one->nodes->len == other->nodes->len;
}

/* Takes `maintenance`. */
static void add_action(Plan *plan, ActionKind kind, Maintenance *maintenance, Cause cause)
{
    actions_add(plan->actions, kind, maintenance->name, cause)->maintenance = maintenance;
}

static void unreserve_unwanted(Plan *plan, MaintenanceKind kind, GHashTable *wanted_by_name)
{
    EACH (const Maintenance, each, plan->view->maintenances)
        if (each->kind == kind && !g_hash_table_contains(wanted_by_name, each->name))
            add_action(plan, ACT_UNRESERVE, maintenance_from_name(each->name),
                       cause_plain(CAUSE_NO_END));
}

void maintenance_plan(Plan *plan)
{
    const View *view = plan->view;
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GHashTable) by_name = index_new(), existing = index_new();
    gboolean lacks_one = FALSE;

    if (!view->maintenances)
        return;
    want_nodesets(view, wanted, by_name);
    want_batches(plan, wanted, by_name);
    want_existing(plan, wanted, by_name);
    EACH (const Maintenance, each, view->maintenances)
        index_put(existing, each->name, each);
    EACH (const Maintenance, each, wanted)
        lacks_one |= !g_hash_table_contains(existing, each->name);

    /* When an end has moved, the old reservation stays until Slurm has the new one. */
    if (!lacks_one) {
        /* Nodes that have instances are freed first, or a waiting job could power up another. */
        unreserve_unwanted(plan, MAINTENANCE_OF_BATCH, by_name);
        unreserve_unwanted(plan, MAINTENANCE_OF_NODESET, by_name);
    }
    EACH (Maintenance, each, wanted) {
        const Maintenance *present = g_hash_table_lookup(existing, each->name);

        if (present && has_same_nodes(present, each))
            maintenance_free(each);
        else
            add_action(plan, ACT_RESERVE, each, cause_plain(CAUSE_INSTANCES_END));
    }
}
