/* retiring.c - Slurm kills the jobs of a node or partition that disappears, and a machine in a
 * place that is no longer listed could be lost for good. So what has left cluster.yaml is copied
 * from the old config.yaml for as long as it is in use. Retiring nodes are in no partition that
 * starts jobs, and slurmsync powers each down as it falls idle. */
#include "cloud/cloud.h"
#include "generate/target.h"

typedef struct {
    Target *target;
    Config *old;         /* NULL if it cannot be read */
    GHashTable *leaving; /* old NodeSet -> the names of its nodes that leave with a machine */
    GHashTable
        *in_use; /* old NodeSet that has a machine -> the name of its retiring part, or NULL */
} Retirement;

static gboolean keep_cloud(Retirement *r, const char *name, GError **error)
{
    const CloudConfig *old = r->old ? config_cloud(r->old, name) : NULL;
    const CloudConfig *now = config_cloud(r->target->config, name);

    if (old && now && old->type != now->type)
        return fail_input(
            error, "cloud \"%s\" still has machines of type %s; give the new account another name",
            name, old->type->name);
    if (!now && !old)
        return fail_input(error,
                          "cloud \"%s\" still has machines, but is in neither %s nor the old "
                          "config.yaml; keep it until slurmsync has seen them go",
                          name, r->target->config->path);
    if (!now)
        target_warn(r->target,
                    "cloud \"%s\" still has machines, so it stays in config.yaml; keep its "
                    "credentials until they are gone",
                    name);
    return now || config_keep_cloud(r->target->config, old, error);
}

static gboolean is_listed(const Config *config, const Batch *batch)
{
    EACH (const NodeSet, nodeset, config->nodesets)
        EACH (const Offer, offer, nodeset->offers)
            if (same(offer->cloud, batch->cloud) && same(offer->location, batch->location))
                return TRUE;
    EACH (const Doc, place, config->old_places)
        if (same(doc_text(place, "cloud"), batch->cloud) &&
            same(doc_text(place, "location"), batch->location))
            return TRUE;
    return FALSE;
}

static gboolean sort_launch(Retirement *r, const Launch *launch, GError **error)
{
    const NodeSet *old = r->old ? config_nodeset_of(r->old, launch->node) : NULL;

    if (old)
        g_hash_table_insert(r->in_use, (void *)old, NULL);
    if (config_nodeset_of(r->target->config, launch->node))
        return TRUE;
    /* A local node's port depends on the nodes before it, so it cannot be moved. */
    if (!old || config_on_controller(r->old, old))
        return fail_input(error,
                          "node %s has a machine, but is no longer in %s; power it down first, "
                          "with \"scontrol update nodename=%s state=power_down\"",
                          launch->node, r->target->config->path, launch->node);
    if (!g_hash_table_contains(r->leaving, old))
        g_hash_table_insert(r->leaving, (void *)old, g_ptr_array_new());
    array_add(g_hash_table_lookup(r->leaving, old), launch->node);
    return TRUE;
}

static gboolean keep_nodes(Retirement *r, const NodeSet *old, GPtrArray *nodes, GError **error)
{
    Config *config = r->target->config;
    char *name = NULL;

    EACH (const Offer, offer, old->offers)
        if (!keep_cloud(r, offer->cloud, error))
            return FALSE;
    for (int n = 1; !name || config_nodeset(config, name); n++) {
        g_free(name);
        name = g_strdup_printf("%.*s.retiring%d", (int)strcspn(old->name, "."), old->name, n);
    }
    g_hash_table_insert(r->in_use, (void *)old, name);
    hostlist_sort(nodes);

    g_autofree char *list = hostlist_compress(nodes);
    Doc *doc = doc_copy(old->settings);

    doc_remove(doc, "max");
    doc_set_text(doc, "min", "0");
    doc_set_text(doc, "nodes", list);
    doc_set_text(doc, "retiring", "true");
    target_warn(r->target,
                "%s: gone from %s, but still on; each retires once idle, and leaves these files "
                "when you next generate",
                list, config->path);
    return config_keep_nodeset(config, name, doc, error);
}

static void add_name(Doc *list, const char *name)
{
    if (name)
        set_string(&doc_add(list, NULL, doc_new(DOC_SCALAR, list->at))->text, name);
}

static gboolean keep_partition(Retirement *r, const Partition *old, GError **error)
{
    g_autoptr(Doc) doc = doc_new(DOC_MAP, old->settings->at);
    Doc *names = doc_add(doc, "nodesets", doc_new(DOC_LIST, doc->at));
    g_autoptr(Slurm) slurm = target_slurm(r->target);
    gboolean used = FALSE;

    EACH (const NodeSet, nodeset, old->nodesets) {
        add_name(names, g_hash_table_lookup(r->in_use, nodeset));
        if (g_hash_table_contains(r->in_use, nodeset) && !nodeset->retiring &&
            config_nodeset(r->target->config, nodeset->name))
            add_name(names, nodeset->name);
    }
    if (!names->items->len ||
        (slurm && slurm_partition_is_used(slurm, old->name, &used, NULL) && !used))
        return TRUE;
    doc_set_text(doc_section(doc, "slurm"), "State", "INACTIVE");
    target_warn(r->target,
                "partition \"%s\" may still have jobs, so it stays, inactive, until you generate "
                "once they are done",
                old->name);
    return config_keep_partition(r->target->config, old->name, g_steal_pointer(&doc), error);
}

static gboolean keep_all(Retirement *r, const Records *records, GError **error)
{
    Config *config = r->target->config;

    EACH (const Launch, launch, records->launches)
        if (launch_is_live(launch) && !sort_launch(r, launch, error))
            return FALSE;
    EACH (const NodeSet, old, r->old ? r->old->nodesets : NULL)
        if (g_hash_table_contains(r->leaving, old) &&
            !keep_nodes(r, old, g_hash_table_lookup(r->leaving, old), error))
            return FALSE;
    EACH (const Partition, old, r->old ? r->old->partitions : NULL)
        if (!config_partition(config, old->name) && !keep_partition(r, old, error))
            return FALSE;
    EACH (const Batch, batch, records->batches) {
        if (!keep_cloud(r, batch->cloud, error))
            return FALSE;
        if (!is_listed(config, batch))
            config_keep_place(config, batch->cloud, batch->location);
    }
    return TRUE;
}

gboolean keep_retiring(Target *target, const Records *records, GError **error)
{

    g_autoptr(GHashTable) leaving =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) in_use = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    return keep_all(&(Retirement){ target, target->old, leaving, in_use }, records, error);
}
