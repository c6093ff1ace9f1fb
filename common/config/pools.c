/* pools.c - the entries under "slinky". */
#include "config/keys.h"

static void pool_free(void *data)
{
    g_free(((Pool *)data)->scope);
    g_free(data);
}

static gboolean check_pool(const Pool *pool, const Doc *doc, GError **error)
{
    if (!pool->location)
        return doc_fail_key(doc, error, "\"namespace\" is missing; give it here, or on the cloud");
    if (!pool->shape.cpus || !pool->shape.memory_mib)
        return doc_fail_key(doc_get(doc, "shape"), error,
                            "jobs are packed onto this; give both \"cpus\" and \"memory\"");
    return pool->min <= pool->max ||
           doc_fail(doc_get(doc, "min"), error, "this is above \"max\"; lower it");
}

gboolean config_read_pools(Config *config, GError **error)
{
    g_autoptr(GHashTable) known = index_new();

    config->pools = g_ptr_array_new_with_free_func(pool_free);
    EACH (Doc, doc, doc_items(config->doc, "slinky")) {
        const CloudConfig *cloud = config_cloud_of(config, doc, error);

        if (!cloud)
            return FALSE;
        if (!cloud->type->has_pools)
            return doc_fail(doc_get(doc, "cloud"), error,
                            "this is of type %s; name a cloud of type kubernetes",
                            cloud->type->name);

        Pool *pool = g_new(Pool, 1);

        *pool = (Pool){
            .name = doc_text(doc, "nodeset"),
            .cloud = cloud->name,
            .location = doc_text(doc, "namespace") ?: doc_text(cloud->settings, "namespace"),
            .partition = doc_text(doc, "partition"),
            .shape = config_read_shape(doc),
            .min = doc_number(doc, "min"),
            .max = doc_number(doc, "max"),
            .shrink_after_ms = doc_number(doc, "shrink_after"),
            .scales = doc_number(doc, "scale") != 0,
        };
        pool->scope = g_strjoin("/", pool->cloud, pool->name, pool->location, NULL);
        g_ptr_array_add(config->pools, pool);
        if (!check_pool(pool, doc, error))
            return FALSE;
        if (!g_hash_table_add(known, pool->scope))
            return doc_fail(doc_get(doc, "nodeset"), error,
                            "this NodeSet is listed twice; keep one");
    }
    return TRUE;
}
