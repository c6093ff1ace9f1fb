/* steps.c - asking the nodes themselves for their jobs' batch steps. */
#include "slurm/command.h"

/* sstat exits with 0 whatever happens. Only its debug output tells a slurmd that has answered "no
 * such step" from one that has not answered. */
#define NO_SUCH_STEP "StepId=%s.batch has already completed\n"

static gboolean add_absent(Slurm *slurm, const GPtrArray *jobs, guint first, GPtrArray *absent,
                           GError **error)
{
    guint end = MIN(first + SLURM_CHUNK, jobs->len);
    g_autoptr(GString) steps = g_string_new("--jobs=");

    for (guint i = first; i < end; i++) {
        const Job *job = jobs->pdata[i];

        g_string_append_printf(steps, "%s%s.batch", i > first ? "," : "", job->id);
    }

    g_autoptr(CommandResult) result =
        slurm_run_whole(slurm, "sstat", ARGUMENTS("-vv", "--format=JobID", steps->str), error);

    if (!result)
        return FALSE;
    for (guint i = first; i < end; i++) {
        const Job *job = jobs->pdata[i];
        g_autofree char *answer = g_strdup_printf(NO_SUCH_STEP, job->id);

        if (strstr(result->err->str, answer))
            array_add(absent, job);
    }
    return TRUE;
}

GPtrArray *slurm_find_absent_steps(Slurm *slurm, const GPtrArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) absent = g_ptr_array_new();

    for (guint first = 0; first < jobs->len; first += SLURM_CHUNK)
        if (!add_absent(slurm, jobs, first, absent, error))
            return NULL;
    return g_steal_pointer(&absent);
}
