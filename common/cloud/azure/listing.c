/* listing.c - a list of machines has neither addresses nor power states. So those are listed first,
 * and noted by machine id. A cursor is a stage's number, then the link to its next page if any. */
#include "base/url.h"
#include "cloud/azure/parts.h"

typedef struct Stage Stage;
struct Stage {
    const Collection *collection;
    gboolean (*take)(const Stage *stage, Json *item, const Query *query, GPtrArray *instances,
                     GError **error);
    const char *user; /* the member that names what uses such a part */
};

/* Azure writes the same id in different letter cases. */
static char *note_key(const char *kind, const char *id)
{
    g_autofree char *key = g_strconcat(kind, id, NULL);

    return g_ascii_strdown(key, -1);
}

static const char *noted(const Query *query, const char *kind, Json *machine)
{
    g_autofree char *key = note_key(kind, json_text(machine, "id"));

    return g_hash_table_lookup(query->notes, key);
}

static gboolean take_status(const Stage *stage, Json *machine, const Query *query,
                            GPtrArray *instances, GError **error)
{
    Json *view = json_at(machine, "properties.instanceView");

    (void)stage, (void)instances, (void)error;
    if (view && json_text(machine, "id"))
        g_hash_table_insert(query->notes, note_key("view", json_text(machine, "id")),
                            json_write(view));
    return TRUE;
}

static gboolean take_part(const Stage *stage, Json *part, const Query *query, GPtrArray *instances,
                          GError **error)
{
    const char *name = json_text(part, "name"), *user = json_text(part, stage->user);
    g_autofree char *node = NULL, *batch = NULL;

    (void)instances, (void)error;
    if (user && stage->collection == &azure_interfaces && azure_read_address(part))
        g_hash_table_insert(query->notes, note_key("address", user),
                            g_strdup(azure_read_address(part)));
    if (!user && name && query->debris && azure_read_part_name(name, &node, &batch)) {
        g_autofree char *ref = g_strconcat(stage->collection->path, "/", name, NULL);

        debris_add(query->debris, ref, node, batch);
    }
    return TRUE;
}

static gboolean take_machine(const Stage *stage, Json *machine, const Query *query,
                             GPtrArray *instances, GError **error)
{
    const char *text = noted(query, "view", machine);
    g_autoptr(Json) view = text ? json_parse(text, strlen(text), NULL) : NULL;
    Instance *instance = azure_read_instance(machine, view, error);

    (void)stage;
    if (!instance)
        return FALSE;
    instance->address = g_strdup(noted(query, "address", machine));
    if (query->batch_id && !same(query->batch_id, instance->batch))
        instance_free(instance);
    else
        g_ptr_array_add(instances, instance);
    return TRUE;
}

static const Stage stages[] = {
    { &azure_machines, take_status },
    { &azure_disks, take_part, "managedBy" },
    { &azure_addresses, take_part, "properties.ipConfiguration.id" },
    { &azure_interfaces, take_part, "properties.virtualMachine.id" },
    { &azure_machines, take_machine },
};

static gboolean has_public_addresses(const Cloud *cloud)
{
    EACH (const NodeSet, nodeset, cloud->config->nodesets)
        EACH (const Offer, offer, nodeset->offers)
            if (same(offer->cloud, cloud->name) && doc_number(offer->settings, "public_address"))
                return TRUE;
    return FALSE;
}

/* To follow a launch, the provisioning state is enough. */
static gboolean is_needed(const Cloud *cloud, const Query *query, const Stage *stage)
{
    if (stage->take == take_status || stage->collection == &azure_disks)
        return !query->batch_id;
    return stage->collection != &azure_addresses ||
           (!query->batch_id && has_public_addresses(cloud));
}

static GString *first_url(const Cloud *cloud, const Stage *stage)
{
    if (stage->take != take_status)
        return azure_url(cloud, stage->collection, NULL, NULL);

    /* Only the list of the whole subscription can give power states. */
    GString *url = azure_subscription_url(cloud, stage->collection);
    url_add_query(url, "statusOnly", "true");
    return url;
}

gboolean azure_list_page(Cloud *cloud, const Query *query, GPtrArray *instances, char **next,
                         GError **error)
{
    const char *cursor = query->cursor ?: "0", *link = NULL;
    guint number = g_ascii_digit_value(cursor[0]);

    while (!is_needed(cloud, query, &stages[number]))
        number++;

    const Stage *stage = &stages[number];
    g_autoptr(GString) url =
        cursor[1] ? azure_link_url(cloud, cursor + 1) : first_url(cloud, stage);
    g_autoptr(Json) page = azure_get_page(cloud, url, &link, error);

    if (!page)
        return FALSE;
    EACH_JSON (item, json_at(page, "value"))
        if (!stage->take(stage, item, query, instances, error))
            return FALSE;
    if (link || ++number < G_N_ELEMENTS(stages))
        *next = g_strdup_printf("%u%s", number, link ?: "");
    return TRUE;
}

gboolean azure_sweep(Cloud *cloud, const char *ref, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(stages); i++) {
        if (!stages[i].user || !g_str_has_prefix(ref, stages[i].collection->path))
            continue;

        g_autoptr(GString) url =
            azure_url(cloud, stages[i].collection, strrchr(ref, '/') + 1, NULL);
        g_autoptr(HttpReply) reply =
            azure_send(cloud, &(Request){ "DELETE", .url = url->str }, error);
        return reply != NULL;
    }
    return fail_cloud(error, FAULT_INVALID, "%s is no disk, interface or address", ref);
}
