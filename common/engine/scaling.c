/* scaling.c - setting the replicas of Slinky's NodeSets. Which pod goes, and draining it first, are
 * left to the operator. */
#include "base/log.h"
#include "base/text.h"
#include "engine/engine.h"
#include "plan/sizing.h"

enum {
    MAX_CONFLICTS = 3 /* even the operator's status writes count as a change */
};

static Action *add_action(GPtrArray *actions, ActionKind kind, const Pool *pool, char *reason)
{
    Action *action = g_new(Action, 1);

    *action = (Action){ kind, pool->name, reason };
    g_ptr_array_add(actions, action);
    return action;
}

static void explain(const Crowd *crowd, const Sizing *sizing, gboolean in_full, GPtrArray *actions)
{
    const Pool *pool = crowd->pool;
    gint64 now = crowd->scale->replicas;
    gboolean changes = sizing->replicas != now && pool->scales;

    if (sizing->refusal)
        add_action(actions, ACT_ALERT, pool, g_strdup(sizing->refusal));
    else if (changes || in_full)
        add_action(actions, changes ? ACT_SCALE : ACT_NONE, pool,
                   g_strdup_printf("it has %d replicas, and should have %d: %s", (int)now,
                                   (int)sizing->replicas, sizing->reason));
    EACH (const Demand, demand, in_full ? crowd->demands : NULL) {
        const char *note = g_hash_table_lookup(sizing->notes, demand);

        if (note)
            add_action(actions, ACT_NONE, pool, g_strdup_printf("job %s: %s", demand->id, note))
                ->job = g_strdup(demand->id);
    }
    if (sizing->ignored->len && !in_full) {
        g_autofree char *ids = text_join(sizing->ignored, ",");

        log_warning("%s: jobs %.200s have not started on idle nodes, and are not counted; check "
                    "their constraints and limits",
                    pool->name, ids);
    }
}

/* With no history, the present count is taken for a wish, so that it too gets its window. */
static gboolean carry_out(Engine *engine, const Crowd *crowd, const Sizing *sizing, GError **error)
{
    const Pool *pool = crowd->pool;
    g_autoptr(GError) unsaved = NULL;
    gboolean changes =
        pool->scales && !sizing->refusal && sizing->replicas != crowd->scale->replicas;

    if (changes && !calls_resize_pool(engine->calls, pool, crowd->scale, sizing->replicas, error))
        return FALSE;
    ledger_begin(engine->ledger);
    if (crowd->memory.highest < 0)
        ledger_note_wish(engine->ledger, pool->scope, crowd->scale->replicas);
    ledger_note_wish(engine->ledger, pool->scope, sizing->wish);
    ledger_note_pool(engine->ledger, pool->scope,
                     changes ? sizing->replicas : crowd->scale->replicas, sizing->replicas,
                     sizing->idle);
    if (!ledger_commit(engine->ledger, &unsaved))
        engine_fail(engine, "%s", unsaved->message);
    return TRUE;
}

/* The queue is read after the nodes, or a job that starts meanwhile would be counted twice, and
 * nodes rented for it. Such a job is missed instead, which a later reading of the nodes shows. */
static gboolean scale_pool(Engine *engine, const Pool *pool, GHashTable *served, GPtrArray *actions,
                           GError **error)
{
    g_autoptr(Scale) scale = calls_read_pool(engine->calls, pool, error);
    g_autoptr(Snapshot) snapshot =
        scale ? slurm_read_nodes(engine->slurm, scale->nodes, error) : NULL;
    g_autoptr(GHashTable) usage =
        snapshot ? slurm_read_usage(engine->slurm, scale->nodes, error) : NULL;
    g_autoptr(GPtrArray) demands = usage ? slurm_read_demands(engine->slurm, error) : NULL;
    g_autoptr(Snapshot) later =
        demands ? slurm_read_nodes(engine->slurm, scale->nodes, error) : NULL;
    Crowd crowd = { pool,    scale, snapshot, usage,
                    demands, later, served,   .now_ms = world_now_ms(engine->world) };
    gboolean recalled = later && ledger_recall_pool(engine->ledger, pool->scope,
                                                    pool->shrink_after_ms, &crowd.memory, error);
    g_autoptr(GHashTable) idle = crowd.memory.idle;
    g_autoptr(Sizing) sizing = recalled && idle ? plan_size(&crowd) : NULL;

    if (!sizing || (!engine->options->dry_run && !carry_out(engine, &crowd, sizing, error)))
        return FALSE;
    explain(&crowd, sizing, engine->options->dry_run != NULL, actions);
    EACH (const char, id, sizing->counted)
        g_hash_table_add(served, g_strdup(id));
    return TRUE;
}

void stage_scale(Engine *engine, GPtrArray *actions)
{
    g_autoptr(GHashTable) served = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (const Pool, pool, engine->config->pools) {
        g_autoptr(GError) error = NULL;

        for (int left = MAX_CONFLICTS; left && (!error || fault_of(error) == FAULT_EXISTS);
             left--) {
            g_clear_error(&error);
            if (scale_pool(engine, pool, served, actions, &error))
                break;
        }
        if (!error)
            continue;

        g_autofree char *why = error->domain == CLOUD_ERROR ? fault_describe(error, pool->cloud)
                                                            : g_strdup(error->message);

        engine_fail(engine, "NodeSet %s is left as it is: %s", pool->name, why);
    }
}
