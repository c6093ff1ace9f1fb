#include "engine/summary.h"

#include "base/hostlist.h"
#include "base/text.h"

static void summary_free(void *data)
{
    Summary *summary = data;

    g_ptr_array_unref(summary->actions);
    g_ptr_array_unref(summary->nodes);
    g_free(summary);
}

GPtrArray *summaries_of(const GPtrArray *actions)
{
    GPtrArray *summaries = g_ptr_array_new_with_free_func(summary_free);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (const Action, action, actions) {
        if (!action->reason)
            continue;

        g_autofree char *key = g_strdup_printf("%d %s", action->kind, action->reason);
        Summary *summary = g_hash_table_lookup(by_text, key);

        if (!summary) {
            summary = g_new(Summary, 1);
            *summary =
                (Summary){ action->kind, action->reason, g_ptr_array_new(), g_ptr_array_new() };
            g_hash_table_insert(by_text, g_steal_pointer(&key), summary);
            g_ptr_array_add(summaries, summary);
        }
        array_add(summary->actions, action);
        array_add(summary->nodes, action->node);
    }
    return summaries;
}

char *summary_line(const Summary *summary)
{
    g_autofree char *nodes = hostlist_compress(summary->nodes);
    g_autofree char *shown = text_one_line(nodes, 4 * KIB);
    g_autofree char *reason = text_one_line(summary->reason, KIB);

    return g_strdup_printf("%s: %s: %s", shown, action_name(summary->kind), reason);
}
