#include "slurm/resume_file.h"

#include "base/error.h"
#include "base/hostlist.h"
#include "net/json.h"

enum {
    MAX_JOBS_TEXT = 200, /* of one node; hundreds of small jobs can share it */
    MAX_MENTIONS = 4 * HOSTLIST_MAX_NAMES,
};

static void add_job(GHashTable *jobs, const char *node, gint64 id)
{
    const char *before = g_hash_table_lookup(jobs, node);

    if (!before || strlen(before) < MAX_JOBS_TEXT)
        g_hash_table_insert(
            jobs, g_strdup(node),
            g_strdup_printf("%s%s%" G_GINT64_FORMAT, before ? before : "", before ? "," : "", id));
}

static gboolean read_job(GHashTable *jobs, Json *job, guint *mentions, GError **error)
{
    const char *list = json_text(job, json_at(job, "nodes_resume") ? "nodes_resume" : "nodes");
    gint64 id = json_number(job, "job_id", -1);

    if (!list || id < 0)
        return fail(error, "a job lacks its id or its nodes");

    g_autoptr(Hostlist) hostlist = hostlist_parse(list, error);
    if (!hostlist)
        return FALSE;
    *mentions += hostlist_count(hostlist);
    if (*mentions > MAX_MENTIONS ||
        g_hash_table_size(jobs) + hostlist_count(hostlist) > HOSTLIST_MAX_NAMES)
        return fail(error, "it names more nodes than a cluster may have");

    g_autoptr(GPtrArray) names = hostlist_names(hostlist);
    EACH (const char, name, names)
        add_job(jobs, name, id);
    return TRUE;
}

GHashTable *resume_file_parse(const char *text, gsize length, GError **error)
{
    g_autoptr(Json) json = json_parse(text, length, error);
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Json *list = json_at(json, "jobs");
    guint mentions = 0;

    for (gsize i = 0; i < json_length(list); i++)
        if (!read_job(jobs, json_item(list, i), &mentions, error))
            return NULL;
    return json ? g_steal_pointer(&jobs) : NULL;
}
