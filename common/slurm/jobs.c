/* jobs.c - reading the jobs of some nodes, telling them why they wait, and starting them again. */
#include "base/hostlist.h"
#include "base/log.h"
#include "base/text.h"
#include "slurm/command.h"

enum {
    COMPLETING_POLLS = 20,
    COMPLETING_POLL_MS = 250,
    MAX_TERMINALS = 20, /* each takes a command, and the nodes are waiting to be failed */
};

#define NODE_JOB_FIELDS                                                               \
    "JobID", "NodeList", "UserName", "Account", "BatchFlag", "RestartCnt", "Requeue", \
        "admin_comment", "ArrayJobID", "ArrayTaskID", "TimeLimit"

static void read_array_ids(Job *job, const char *array_job, const char *tasks)
{
    if (!g_ascii_isdigit(tasks[0]))
        return;
    job->array_job = g_strdup(array_job);
    job->array_tasks = g_strdup(tasks);
}

static gboolean add_jobs(Jobs *jobs, const GPtrArray *cells, GHashTable *known, GError **error)
{
    for (guint i = 0; i < cells->len; i += G_N_ELEMENTS(((const char *[]){ NODE_JOB_FIELDS }))) {
        char *const *row = (char *const *)cells->pdata + i;

        if (g_hash_table_contains(known, row[0]) || !text_matches(row[0], "[0-9]+"))
            continue;

        Job *job = jobs_add(jobs, row[0], row[1], error);
        if (!job)
            return FALSE;
        g_hash_table_add(known, job->id);
        job->user = g_strdup(row[2]);
        job->account = slurm_cell_text(row[3]);
        job->interactive = same(row[4], "0");
        job->restarts = g_ascii_strtoll(row[5], NULL, 10);
        job->ends_with_node = job->interactive || same(row[6], "0");
        job->comment = slurm_cell_text(row[7]);
        read_array_ids(job, row[8], row[9]);
        job->time_limit_ms = slurm_cell_duration_ms(row[10]) ?: NO_TIME_LIMIT_MS;
    }
    return TRUE;
}

Jobs *slurm_read_jobs(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(Jobs) jobs = jobs_new();
    g_autoptr(GHashTable) known = index_new();

    for (guint first = 0; first < nodes->len; first += SLURM_CHUNK) {
        g_autofree char *list = hostlist_compress_slice(nodes, first, SLURM_CHUNK);
        g_autoptr(GPtrArray) cells = slurm_table(slurm, "squeue", ARGUMENTS("--nodelist", list),
                                                 ARGUMENTS(NODE_JOB_FIELDS), error);

        if (!cells || !add_jobs(jobs, cells, known, error))
            return NULL;
    }
    return g_steal_pointer(&jobs);
}

Jobs *slurm_read_job(Slurm *slurm, const char *id, GError **error)
{
    g_autoptr(Jobs) jobs = jobs_new();
    g_autoptr(GHashTable) known = index_new();
    g_autoptr(GPtrArray) cells =
        slurm_table(slurm, "squeue", ARGUMENTS("--jobs", id), ARGUMENTS(NODE_JOB_FIELDS), error);

    if (!cells || !add_jobs(jobs, cells, known, error))
        return NULL;
    return g_steal_pointer(&jobs);
}

Jobs *slurm_read_queue(Slurm *slurm, const char *id, GError **error)
{
    g_autoptr(Jobs) jobs = jobs_new();
    g_autoptr(GPtrArray) cells = slurm_table(
        slurm, "squeue", ARGUMENTS("--states=all", id ? "--jobs" : NULL, id),
        ARGUMENTS("JobID", "NodeList", "UserName", "Account", "State", "Partition", "Reason",
                  "admin_comment", "StartTime", "EndTime", "NumCPUs", "SubmitTime", "EligibleTime",
                  "RestartCnt", "Name", "ArrayJobID", "ArrayTaskID"),
        error);

    for (guint i = 0; cells && i < cells->len; i += 17) {
        char *const *row = (char *const *)cells->pdata + i;
        Job *job = jobs_add(jobs, row[0], "", NULL);

        g_ptr_array_unref(job->nodes);
        job->nodes = hostlist_expand(row[1], NULL) ?: strings_new();
        job->user = g_strdup(row[2]);
        job->account = slurm_cell_text(row[3]);
        job->state = g_strdup(row[4]);
        job->partition = g_strdup(row[5]);
        job->reason = g_strdup(row[6]);
        job->comment = slurm_cell_text(row[7]);
        job->start_ms = slurm_cell_time_ms(row[8]);
        job->end_ms = slurm_cell_time_ms(row[9]);
        job->cpus = CLAMP(g_ascii_strtoll(row[10], NULL, 10), 0, G_MAXINT32);
        job->submit_ms = slurm_cell_time_ms(row[11]);
        job->eligible_ms = slurm_cell_time_ms(row[12]);
        job->restarts = g_ascii_strtoll(row[13], NULL, 10);
        job->name = g_strdup(row[14]);
        read_array_ids(job, row[15], row[16]);
    }
    return cells ? g_steal_pointer(&jobs) : NULL;
}

gboolean slurm_read_exclusions(Slurm *slurm, Jobs *queue, GError **error)
{
    g_autoptr(GPtrArray) cells =
        slurm_table(slurm, "squeue", ARGUMENTS(NULL), ARGUMENTS("%A", "%x"), error);
    g_autoptr(GHashTable) by_id = index_new();

    if (!cells)
        return FALSE;
    for (guint i = 0; i < cells->len; i += 2)
        index_put(by_id, cells->pdata[i], cells->pdata[i + 1]);
    EACH (Job, job, queue->all) {
        const char *cell = g_hash_table_lookup(by_id, job->id);

        if (cell)
            set_string(&job->excluded_nodes, slurm_cell_is_empty(cell) ? "" : cell);
    }
    return TRUE;
}

static gboolean update_jobs(Slurm *slurm, const GPtrArray *ids, const char *setting, GError **error)
{
    g_autofree char *list = text_join(ids, ",");
    g_autofree char *which = g_strconcat("jobid=", list, NULL);
    g_autofree char *said =
        slurm_run(slurm, "scontrol", ARGUMENTS("update", which, setting), error);

    return said != NULL;
}

gboolean slurm_set_partitions(Slurm *slurm, const char *jobs, const char *partitions,
                              GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autofree char *setting = g_strconcat("partition=", partitions, NULL);

    array_add(ids, jobs);
    return update_jobs(slurm, ids, setting, error);
}

static GPtrArray *some_ids(const GPtrArray *jobs, guint first)
{
    GPtrArray *ids = strings_new();

    for (guint i = first; i < MIN(first + SLURM_CHUNK, jobs->len); i++)
        g_ptr_array_add(ids, job_exact_id(jobs->pdata[i]));
    return ids;
}

/* scontrol goes on after a job that it cannot change, and so does this. */
static gboolean update_all(Slurm *slurm, const GPtrArray *jobs, const char *setting, GError **error)
{
    gboolean is_done = TRUE;

    for (guint first = 0; first < jobs->len; first += SLURM_CHUNK) {
        g_autoptr(GPtrArray) ids = some_ids(jobs, first);

        is_done &= update_jobs(slurm, ids, setting, is_done ? error : NULL);
    }
    return is_done;
}

gboolean slurm_exclude_nodes(Slurm *slurm, const GPtrArray *jobs, const char *nodes, GError **error)
{
    g_autofree char *setting = g_strconcat("excnodelist=", nodes, NULL);

    return update_all(slurm, jobs, setting, error);
}

gboolean slurm_requeue_job(Slurm *slurm, const Job *job, GError **error)
{
    g_autoptr(GPtrArray) ids = strings_new();

    g_ptr_array_add(ids, job_exact_id(job));
    if (job->ends_with_node && !update_jobs(slurm, ids, "requeue=1", error))
        return FALSE;

    g_autofree char *said =
        slurm_run(slurm, "scontrol", ARGUMENTS("requeue", ids->pdata[0]), error);

    if (job->ends_with_node)
        update_jobs(slurm, ids, "requeue=0", NULL);
    return said != NULL;
}

gboolean slurm_tell_jobs(Slurm *slurm, const GPtrArray *jobs, const char *text, GError **error)
{
    g_autofree char *comment = slurm_text_argument("admincomment=", text);
    g_autofree char *message = slurm_text_argument("", text);
    g_autoptr(GPtrArray) open_to_comment = g_ptr_array_new();
    guint terminals = 0;

    EACH (const Job, job, jobs) {
        if (job->interactive && terminals++ < MAX_TERMINALS)
            g_free(slurm_run(slurm, "scontrol", ARGUMENTS("notify", job->id, message), NULL));
        if (job_comment_is_ours(job))
            array_add(open_to_comment, job);
    }
    return update_all(slurm, open_to_comment, comment, error);
}

/* Slurm sets the delay anew when the job's last node has cleaned up, so wait a little for that. */
static gboolean restart_some(Slurm *slurm, GPtrArray *ids, const char *when, GError **error)
{
    for (int poll = 0; ids->len && poll < COMPLETING_POLLS; poll++) {
        g_autofree char *list = text_join(ids, ",");
        g_autoptr(GPtrArray) pending = g_ptr_array_new();

        world_sleep(slurm->world, poll ? COMPLETING_POLL_MS : 0);

        g_autoptr(GPtrArray) cells = slurm_table(slurm, "squeue", ARGUMENTS("--jobs", list),
                                                 ARGUMENTS("JobArrayID", "State", "Reason"), error);
        if (!cells)
            return FALSE;
        g_ptr_array_set_size(ids, 0);
        for (guint i = 0; i < cells->len; i += 3) {
            char *const *row = (char *const *)cells->pdata + i;

            if (same(row[1], "COMPLETING"))
                g_ptr_array_add(ids, g_strdup(row[0]));
            else if (strcasestr(row[1], "hold") || strcasestr(row[2], "held") ||
                     strcasestr(row[2], "hold"))
                log_warning("job %s: Slurm is holding it (%s); run \"scontrol release %s\"", row[0],
                            row[2], row[0]);
            else if (same(row[1], "PENDING"))
                array_add(pending, row[0]);
        }
        if (pending->len && !update_jobs(slurm, pending, when, error))
            return FALSE;
    }
    return TRUE;
}

gboolean slurm_restart_jobs(Slurm *slurm, const GPtrArray *jobs, gint64 delay_ms, GError **error)
{
    g_autofree char *when = g_strdup_printf("starttime=now+%d", (int)(delay_ms / SECOND_MS));

    for (guint first = 0; first < jobs->len; first += SLURM_CHUNK) {
        g_autoptr(GPtrArray) ids = some_ids(jobs, first);

        if (!restart_some(slurm, ids, when, error))
            return FALSE;
    }
    return TRUE;
}
