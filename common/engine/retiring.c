/* retiring.c - asking for machines to be deleted. A delete counts only once slurmsync has seen
 * the machine gone, and is sent again until then. */
#include "base/text.h"
#include "engine/engine.h"

/* One call. */
typedef struct {
    char *cloud, *location;
    GPtrArray *refs;
    GArray *serials;
} Deletion;

static void run_deletion(void *item, void *context)
{
    Deletion *deletion = item;
    Engine *engine = context;
    g_autoptr(GError) error = NULL;

    if (calls_destroy(engine->calls, deletion->cloud, deletion->location, deletion->refs, &error)) {
        g_array_append_vals(engine->destroyed, deletion->serials->data, deletion->serials->len);
    } else {
        g_autofree char *refs = text_join(deletion->refs, ",");
        g_autofree char *why = fault_describe(error, deletion->cloud);

        engine_fail(engine, "cannot delete %.200s, and slurmsync will try again: %s", refs, why);
    }
    g_free(deletion->cloud);
    g_free(deletion->location);
    g_ptr_array_unref(deletion->refs);
    g_array_unref(deletion->serials);
    g_free(deletion);
}

/* The machine that an action has retired, or NULL. One whose create is still under way is left
 * to the program that is seeing that through. */
static const char *ref_to_destroy(const Action *action)
{
    gboolean retires = action->kind == ACT_RETIRE || action->kind == ACT_DESTROY ||
                       action->kind == ACT_GIVE_BACK || action->kind == ACT_LAUNCH ||
                       action->kind == ACT_ADOPT;

    if (!retires || !action->launch || !action->launch->batch->settled_ms)
        return NULL;
    return action->kind == ACT_ADOPT ? action->launch->ref : action_ref(action);
}

void stage_destroy(Engine *engine, const GPtrArray *actions)
{
    g_autoptr(GHashTable) filling = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    /* No job starts before this function returns, so a queued deletion can still be added to. */
    EACH (const Action, action, actions) {
        const char *ref = ref_to_destroy(action);

        if (!ref)
            continue;

        const Batch *batch = action->launch->batch;
        const Provider *provider = calls_provider(engine->calls, batch->cloud);
        char *place = g_strconcat(batch->cloud, "/", batch->location, NULL);
        Deletion *deletion = g_hash_table_lookup(filling, place);

        if (!deletion || (provider && deletion->refs->len == provider->max_destroy)) {
            deletion = g_new(Deletion, 1);
            *deletion = (Deletion){ g_strdup(batch->cloud), g_strdup(batch->location),
                                    strings_new(), g_array_new(FALSE, FALSE, sizeof(gint64)) };
            task_group_add(engine->work, run_deletion, deletion, engine);
        }
        g_hash_table_insert(filling, place, deletion);
        g_ptr_array_add(deletion->refs, g_strdup(ref));
        g_array_append_val(deletion->serials, action->launch->serial);
    }
}

/* Saved in one go, not after each call: losing it only means that a delete is sent twice. */
void stage_save_destroyed(Engine *engine)
{
    g_autoptr(GError) error = NULL;

    if (!engine->destroyed->len)
        return;
    ledger_begin(engine->ledger);
    for (guint i = 0; i < engine->destroyed->len; i++)
        ledger_note_destroyed(engine->ledger, g_array_index(engine->destroyed, gint64, i));
    g_array_set_size(engine->destroyed, 0);
    if (!ledger_commit(engine->ledger, &error))
        engine_fail(engine, "%s", error->message);
}
