/* updating.c - carrying the plan into Slurm. Slurm is told first and the ledger after, so that a
 * crash between the two makes the next pass repeat the update, and never skip it. */
#include "base/log.h"
#include "engine/engine.h"

static void drop_if_old(Engine *engine, const GPtrArray *actions, gint64 asked_ms)
{
    if (!actions->len || world_now_ms(engine->world) - asked_ms <= SLURM_FRESH_MS)
        return;
    log_warning("Slurm was read too long ago to change %u nodes, so slurmsync will look again",
                actions->len);
    EACH (Action, action, actions)
        action_drop(action);
}

static GPtrArray *of_kind(const GPtrArray *actions, ActionKind kind)
{
    GPtrArray *chosen = g_ptr_array_new();

    EACH (const Action, action, actions)
        if (action->kind == kind)
            array_add(chosen, action);
    return chosen;
}

static GPtrArray *nodes_of(const GPtrArray *actions)
{
    GPtrArray *nodes = g_ptr_array_new();

    EACH (const Action, action, actions)
        if (action->kind != ACT_NONE)
            array_add(nodes, action->node);
    return nodes;
}

/* Drops the actions of the nodes that did not change. */
static void apply(Engine *engine, Change change, const GPtrArray *actions)
{
    g_autoptr(GHashTable) missed = index_new();
    g_autoptr(GPtrArray) nodes = nodes_of(actions);
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    EACH (const Action, action, actions)
        if (action->kind == ACT_ANNOUNCE)
            array_add(addresses, action_address(action));
    change.nodes = nodes;
    change.addresses = addresses;
    if (slurm_change(engine->slurm, &change, missed, &error))
        return;
    engine_fail(engine, "%s", error->message);
    EACH (Action, action, actions)
        if (g_hash_table_contains(missed, action->node))
            action_drop(action);
}

/* scontrol has no compare-and-swap. If a node's live launch, or its lack of one, is just before
 * the update what it was, the node has not begun a new power cycle since Slurm was read. */
static void drop_stale(Engine *engine, const GPtrArray *actions)
{
    g_autoptr(GPtrArray) nodes = nodes_of(actions);
    g_autoptr(GHashTable) live = index_new();
    g_autoptr(GError) error = NULL;

    if (!nodes->len)
        return;

    g_autoptr(Records) records = ledger_read(engine->ledger, nodes, &error);
    if (!records)
        engine_fail(engine, "%s", error->message);
    EACH (const Launch, launch, records ? records->launches : NULL)
        if (launch_is_live(launch))
            index_put(live, launch->node, launch);
    EACH (Action, action, actions) {
        const Launch *now = g_hash_table_lookup(live, action->node);

        if (!records ||
            !same(now ? now->batch->id : NULL, action->launch ? action->launch->batch->id : NULL))
            action_drop(action);
    }
}

static void save_outcome(Engine *engine, const GPtrArray *actions)
{
    g_autoptr(GError) error = NULL;

    if (!actions->len)
        return;
    ledger_begin(engine->ledger);
    EACH (const Action, action, actions) {
        if (action->kind == ACT_ANNOUNCE)
            ledger_note_announced(engine->ledger, action->launch, action_address(action));
        else if (action->kind == ACT_UNADDRESS)
            ledger_note_unaddressed(engine->ledger, action->node);
        else if (action->kind == ACT_GIVE_BACK && action->launch)
            stage_retire(engine, action);
    }
    if (!ledger_commit(engine->ledger, &error))
        engine_fail(engine, "%s", error->message);
}

static void readdress(Engine *engine, const GPtrArray *all, ActionKind kind, ChangeKind change)
{
    g_autoptr(GPtrArray) actions = of_kind(all, kind);

    drop_stale(engine, actions);
    apply(engine, (Change){ .kind = change }, actions);
    save_outcome(engine, actions);
}

static char *slurm_reason(const Action *action)
{
    return action->kept_reason ? g_strdup(action->kept_reason)
                               : g_strconcat(REASON_PREFIX, action->reason, NULL);
}

/* Arrays of the actions that one command can carry out. */
static GPtrArray *group_alike(const GPtrArray *actions)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (const Action, action, actions) {
        char *key = slurm_reason(action);
        GPtrArray *group = g_hash_table_lookup(by_key, key);

        if (!group)
            g_ptr_array_add(groups, group = g_ptr_array_new());
        g_hash_table_insert(by_key, key, group);
        array_add(group, action);
    }
    return groups;
}

/* "down" requeues the jobs at once and keeps Slurm off the node; only a power-down ends the
 * power-up, and runs suspend. */
static void set_down(Engine *engine, const GPtrArray *group, gint64 asked_ms)
{
    const Action *first = group->pdata[0];
    g_autofree char *reason = slurm_reason(first);
    g_autoptr(GPtrArray) forced = g_ptr_array_new();

    drop_if_old(engine, group, asked_ms);
    drop_stale(engine, group);
    asked_ms = world_now_ms(engine->world);
    apply(engine, (Change){ CHANGE_DOWN, .reason = reason }, group);
    EACH (const Action, action, group)
        if (!action->keeps_power)
            array_add(forced, action);
    drop_if_old(engine, forced, asked_ms);
    drop_stale(engine, forced);
    apply(engine, (Change){ CHANGE_POWER_OFF, .reason = reason }, forced);
}

static void give_back(Engine *engine, const GPtrArray *actions, gint64 asked_ms)
{
    g_autoptr(Jobs) jobs = stage_tell_jobs(engine, actions);
    g_autoptr(GPtrArray) groups = group_alike(actions);

    EACH (const GPtrArray, group, groups)
        set_down(engine, group, asked_ms);
    save_outcome(engine, actions);
    stage_restart_jobs(engine, jobs, actions);
}

/* A drain, unlike a down, can kill no job if the node has come up meanwhile. */
static void drain(Engine *engine, const GPtrArray *all, ActionKind kind, ChangeKind change,
                  gint64 asked_ms)
{
    g_autoptr(GPtrArray) actions = of_kind(all, kind);
    g_autoptr(GPtrArray) groups = group_alike(actions);

    EACH (const GPtrArray, group, groups) {
        g_autofree char *reason = slurm_reason(group->pdata[0]);

        drop_if_old(engine, group, asked_ms);
        apply(engine, (Change){ change, .reason = reason }, group);
    }
}

void stage_update_slurm(Engine *engine, GPtrArray *actions, gint64 asked_ms)
{
    static const struct {
        ActionKind action;
        ChangeKind change;
    } plain[] = {
        { ACT_POWER_DOWN, CHANGE_POWER_DOWN },
        { ACT_FREE, CHANGE_POWERED_DOWN },
        { ACT_RETURN, CHANGE_IDLE },
        { ACT_POWER_UP, CHANGE_POWER_UP },
    };
    g_autoptr(GPtrArray) failures = of_kind(actions, ACT_GIVE_BACK);

    /* These rest on nothing but the node's state, so they go first, while that is fresh. */
    for (guint i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_autoptr(GPtrArray) chosen = of_kind(actions, plain[i].action);

        drop_if_old(engine, chosen, asked_ms);
        apply(engine, (Change){ .kind = plain[i].change }, chosen);
    }
    drain(engine, actions, ACT_HOLD_BACK, CHANGE_DRAIN, asked_ms);
    drain(engine, actions, ACT_REPLACE, CHANGE_POWER_SOON, asked_ms);
    readdress(engine, actions, ACT_UNADDRESS, CHANGE_NO_ADDRESS);
    readdress(engine, actions, ACT_ANNOUNCE,
              engine->config->uses_dns ? CHANGE_NO_ADDRESS : CHANGE_ADDRESS);
    give_back(engine, failures, asked_ms);
}
