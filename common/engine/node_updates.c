#include "engine/node_updates.h"

#include "base/log.h"
#include "engine/commit.h"
#include "engine/job_updates.h"
#include "store/launches.h"
#include "store/records.h"

enum {
    REREAD_AFTER_MS = 500
};

/* The reading of Slurm that the plan was made from. */
typedef struct {
    const Snapshot *nodes;
    gint64 read_ms;
} Basis;

static void drop_all(const GPtrArray *actions)
{
    EACH (Action, action, actions)
        action->kind = ACT_DROPPED;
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
        if (action->kind != ACT_DROPPED)
            array_add(nodes, action->node);
    return nodes;
}

static void drop_if_old(Engine *engine, const GPtrArray *actions, gint64 read_ms)
{
    if (!actions->len || engine_now_ms(engine) - read_ms <= SLURM_FRESH_MS)
        return;
    log_warning("Slurm was read too long ago to change %u nodes, so slurmsync will look again",
                actions->len);
    drop_all(actions);
}

/* An update would undo a drain or a resume that the administrator has made since. A drain would
 * requeue a job that is waiting for the node to boot, and a node that has come up may run one. */
static gboolean is_overtaken(const Action *action, const Node *then, const Node *now)
{
    if (!now || !same(node_foreign_reason(then), node_foreign_reason(now)))
        return TRUE;
    if (action->cause.code == CAUSE_NOT_SCHEDULED)
        return !node_is_plainly_off(now);
    if (action->kind == ACT_FAIL_NODE)
        return node_power(then) == POWERING_UP && node_power(now) == POWER_ON;
    return action->kind == ACT_DRAIN && node_has_job(now) && !node_has_job(then);
}

/* scontrol has no compare-and-swap, so unless the plan's reading is very fresh, the nodes are read
 * again just before they are changed. */
static void drop_overtaken(Engine *engine, const GPtrArray *actions, Basis basis)
{
    g_autoptr(GPtrArray) nodes = nodes_of(actions);

    if (!nodes->len || engine_now_ms(engine) - basis.read_ms <= REREAD_AFTER_MS)
        return;

    g_autoptr(Snapshot) now = slurm_read_nodes(engine->slurm, nodes, NULL);

    EACH (Action, action, actions)
        if (!now || is_overtaken(action, snapshot_find(basis.nodes, action->node),
                                 snapshot_find(now, action->node)))
            action->kind = ACT_DROPPED;
    drop_if_old(engine, actions, basis.read_ms);
}

/* Drops the actions of the nodes that did not change. */
static void apply(Engine *engine, Change change, const GPtrArray *actions)
{
    g_autoptr(GHashTable) missed = index_new();
    g_autoptr(GPtrArray) nodes = nodes_of(actions);
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    EACH (const Action, action, actions)
        if (action->kind == ACT_SET_ADDRESS)
            array_add(addresses, action_address(action));
    change.nodes = nodes;
    change.addresses = addresses;
    if (slurm_change(engine->slurm, &change, missed, &error))
        return;
    engine_fail(engine, "%s", error->message);
    EACH (Action, action, actions)
        if (g_hash_table_contains(missed, action->node))
            action->kind = ACT_DROPPED;
}

static gint64 batch_serial_of(const Launch *launch)
{
    return launch ? launch->batch->serial : 0;
}

/* If a node's live launch, or its lack of one, is just before the
 * update what it was, the node has not begun a new power cycle since Slurm was read. */
static void drop_stale(Engine *engine, const GPtrArray *actions)
{
    g_autoptr(GPtrArray) nodes = nodes_of(actions);
    g_autoptr(GError) error = NULL;

    if (!nodes->len)
        return;

    g_autoptr(GArray) live = ledger_read_live_batches(engine->ledger, nodes, &error);
    guint next = 0;

    if (!live) {
        engine_fail(engine, "%s", error->message);
        drop_all(actions);
        return;
    }
    EACH (Action, action, actions) {
        if (action->kind == ACT_DROPPED)
            continue;
        if (g_array_index(live, gint64, next++) != batch_serial_of(action->launch))
            action->kind = ACT_DROPPED;
    }
}

static void save_outcome(Engine *engine, const GPtrArray *actions)
{
    if (!actions->len)
        return;
    ledger_begin(engine->ledger);
    EACH (const Action, action, actions) {
        if (action->kind == ACT_SET_ADDRESS)
            ledger_note_address_set(engine->ledger, action->launch, action_address(action));
        else if (action->kind == ACT_CLEAR_ADDRESS)
            ledger_note_address_cleared(engine->ledger, action->node);
        else if (action->kind == ACT_FAIL_NODE && action->launch)
            commit_launch_end(engine, action);
    }
    engine_commit(engine);
}

static void change_addresses(Engine *engine, const GPtrArray *all, ActionKind kind,
                             ChangeKind change)
{
    g_autoptr(GPtrArray) actions = of_kind(all, kind);

    drop_stale(engine, actions);
    apply(engine, (Change){ .kind = change }, actions);
    save_outcome(engine, actions);
}

static char *slurm_reason(const Action *action)
{
    return action->kept_reason ? g_strdup(action->kept_reason) : cause_to_reason(&action->cause);
}

/* Arrays of the actions that share a reason, and that one command can therefore carry out. */
static GPtrArray *group_by_reason(const GPtrArray *actions)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_reason = string_set_new();

    EACH (const Action, action, actions) {
        char *reason = slurm_reason(action);
        GPtrArray *group = g_hash_table_lookup(by_reason, reason);

        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_reason, reason, group);
        array_add(group, action);
    }
    return groups;
}

/* "down" requeues the jobs at once and keeps Slurm off the node. Only a power-down ends the
 * power-up, and runs suspend. */
static void set_down(Engine *engine, const GPtrArray *group, Basis basis)
{
    g_autofree char *reason = slurm_reason(group->pdata[0]);
    g_autoptr(GPtrArray) forced = g_ptr_array_new();

    drop_overtaken(engine, group, basis);
    drop_stale(engine, group);

    gint64 down_ms = engine_now_ms(engine);

    apply(engine, (Change){ CHANGE_DOWN, .reason = reason }, group);
    EACH (const Action, action, group)
        if (!action->keeps_power)
            array_add(forced, action);
    drop_if_old(engine, forced, down_ms);
    drop_stale(engine, forced);
    apply(engine, (Change){ CHANGE_POWER_OFF, .reason = reason }, forced);
}

static void fail_nodes(Engine *engine, const GPtrArray *all, Basis basis)
{
    g_autoptr(GPtrArray) actions = of_kind(all, ACT_FAIL_NODE);
    g_autoptr(Jobs) jobs = job_updates_explain(engine, actions);
    g_autoptr(GPtrArray) groups = group_by_reason(actions);

    EACH (const GPtrArray, group, groups)
        set_down(engine, group, basis);
    save_outcome(engine, actions);
    job_updates_restart(engine, jobs, actions);
}

/* A drain, unlike a down, can kill no job if the node has come up meanwhile. */
static void drain(Engine *engine, const GPtrArray *all, ActionKind kind, ChangeKind change,
                  Basis basis)
{
    g_autoptr(GPtrArray) actions = of_kind(all, kind);
    g_autoptr(GPtrArray) groups = group_by_reason(actions);

    EACH (const GPtrArray, group, groups) {
        g_autofree char *reason = slurm_reason(group->pdata[0]);

        drop_overtaken(engine, group, basis);
        apply(engine, (Change){ change, .reason = reason }, group);
    }
}

static void change_state(Engine *engine, const GPtrArray *all, ActionKind kind, ChangeKind change,
                         Basis basis)
{
    g_autoptr(GPtrArray) actions = of_kind(all, kind);

    drop_overtaken(engine, actions, basis);
    apply(engine, (Change){ .kind = change }, actions);
}

void node_updates_apply(Engine *engine, GPtrArray *actions, const Snapshot *planned, gint64 read_ms)
{
    const Basis basis = { planned, read_ms };

    /* These depend on nothing but the node's state, so they go first, while that is fresh. */
    change_state(engine, actions, ACT_POWER_DOWN, CHANGE_POWER_DOWN, basis);
    change_state(engine, actions, ACT_MARK_POWERED_DOWN, CHANGE_POWERED_DOWN, basis);
    change_state(engine, actions, ACT_RETURN_TO_SERVICE, CHANGE_IDLE, basis);
    change_state(engine, actions, ACT_POWER_UP, CHANGE_POWER_UP, basis);
    drain(engine, actions, ACT_DRAIN, CHANGE_DRAIN, basis);
    drain(engine, actions, ACT_POWER_DOWN_ASAP, CHANGE_POWER_SOON, basis);

    change_addresses(engine, actions, ACT_CLEAR_ADDRESS, CHANGE_NO_ADDRESS);
    change_addresses(engine, actions, ACT_SET_ADDRESS,
                     engine->config->uses_dns ? CHANGE_NO_ADDRESS : CHANGE_ADDRESS);
    fail_nodes(engine, actions, basis);
}

void node_updates_note_returned(Engine *engine, const View *view, const GPtrArray *actions)
{
    if (engine->unwritable || !view_may_have_unscheduled_nodes(view))
        return;
    EACH (const Action, action, actions)
        if (action->cause.code == CAUSE_NOT_SCHEDULED && action->kind == ACT_DROPPED)
            return;
    ledger_begin(engine->ledger);
    ledger_note_returned(engine->ledger, view->now_ms);
    engine_commit(engine);
}
