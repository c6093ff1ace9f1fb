#include "model/demand.h"

static void demand_free(void *data)
{
    Demand *demand = data;

    g_free(demand->id);
    g_free(demand->partitions);
    g_free(demand->reason);
    g_free(demand);
}

GPtrArray *demands_new(void)
{
    return g_ptr_array_new_with_free_func(demand_free);
}

void scale_free(Scale *scale)
{
    g_ptr_array_unref(scale->nodes);
    g_free(scale->version);
    g_free(scale->obstacle);
    g_free(scale->rival);
    g_free(scale);
}

GHashTable *times_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void times_put(GHashTable *times, const char *key, gint64 time_ms)
{
    gint64 *kept = g_new(gint64, 1);

    *kept = time_ms;
    g_hash_table_insert(times, g_strdup(key), kept);
}
