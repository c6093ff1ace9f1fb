/* jobs.c - the jobs of nodes that are being given back, and of partitions that are being removed.
 */
#include "base/hostlist.h"
#include "base/text.h"
#include "slurm/command.h"

enum {
    COMPLETING_POLLS = 20,
    COMPLETING_POLL_MS = 250
};

GPtrArray *slurm_read_jobs(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GPtrArray) jobs = strings_new();
    g_autoptr(GHashTable) known = index_new();

    for (guint first = 0; first < nodes->len; first += SLURM_CHUNK) {
        g_autofree char *list = hostlist_compress_slice(nodes, first, SLURM_CHUNK);
        g_autoptr(GPtrArray) ids =
            slurm_table(slurm, "squeue", ARGUMENTS("--nodelist", list), ARGUMENTS("JobID"), error);

        if (!ids)
            return NULL;
        EACH (const char, id, ids) {
            if (g_hash_table_contains(known, id) || !text_matches(id, "[0-9]+"))
                continue;
            g_ptr_array_add(jobs, g_strdup(id));
            g_hash_table_add(known, jobs->pdata[jobs->len - 1]);
        }
    }
    return g_steal_pointer(&jobs);
}

gboolean slurm_partition_is_used(Slurm *slurm, const char *partition, gboolean *used,
                                 GError **error)
{
    g_autoptr(GPtrArray) ids = slurm_table(slurm, "squeue", ARGUMENTS("--partition", partition),
                                           ARGUMENTS("JobID"), error);

    *used = ids && ids->len;
    return ids != NULL;
}

static gboolean start_now(Slurm *slurm, const GPtrArray *jobs, GError **error)
{
    g_autofree char *ids = text_join(jobs, ",");
    g_autofree char *which = g_strconcat("jobid=", ids, NULL);
    g_autofree char *said =
        slurm_run(slurm, "scontrol", ARGUMENTS("update", which, "starttime=now"), error);

    return said != NULL;
}

/* Slurm sets the delay anew when the job's last node has cleaned up, so wait a little for that. */
static gboolean hurry_some(Slurm *slurm, GPtrArray *jobs, GError **error)
{
    for (int poll = 0; jobs->len && poll < COMPLETING_POLLS; poll++) {
        g_autofree char *ids = text_join(jobs, ",");
        g_autoptr(GPtrArray) pending = g_ptr_array_new();

        world_sleep(slurm->world, poll ? COMPLETING_POLL_MS : 0);

        g_autoptr(GPtrArray) cells = slurm_table(slurm, "squeue", ARGUMENTS("--jobs", ids),
                                                 ARGUMENTS("JobID", "State"), error);
        if (!cells)
            return FALSE;
        g_ptr_array_set_size(jobs, 0);
        for (guint i = 0; i < cells->len; i += 2) {
            if (same(cells->pdata[i + 1], "PENDING"))
                array_add(pending, cells->pdata[i]);
            else if (same(cells->pdata[i + 1], "COMPLETING"))
                g_ptr_array_add(jobs, g_strdup(cells->pdata[i]));
        }
        if (pending->len && !start_now(slurm, pending, error))
            return FALSE;
    }
    return TRUE;
}

gboolean slurm_hurry_jobs(Slurm *slurm, const GPtrArray *jobs, GError **error)
{
    for (guint first = 0; first < jobs->len; first += SLURM_CHUNK) {
        g_autoptr(GPtrArray) some = strings_new();

        for (guint i = first; i < MIN(first + SLURM_CHUNK, jobs->len); i++)
            g_ptr_array_add(some, g_strdup(jobs->pdata[i]));
        if (!hurry_some(slurm, some, error))
            return FALSE;
    }
    return TRUE;
}
