#include "slurm/resume_file.h"

#include "base/error.h"
#include "net/json.h"

static gboolean read_job(Jobs *jobs, Json *job, GError **error)
{
    const char *whole = json_text(job, "nodes_alloc"), *list = whole ?: json_text(job, "nodes");
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, json_number(job, "job_id", -1));

    if (!list || id[0] == '-')
        return fail(error, "a job lacks its id or its nodes");
    jobs->partial |= !whole;
    return jobs_add(jobs, id, list, error) != NULL;
}

Jobs *resume_file_parse(const char *text, gsize length, GError **error)
{
    g_autoptr(Json) json = json_parse(text, length, error);
    g_autoptr(Jobs) jobs = jobs_new();

    EACH_JSON (job, json_at(json, "jobs"))
        if (!read_job(jobs, job, error))
            return NULL;
    return json ? g_steal_pointer(&jobs) : NULL;
}
