/* prolog - our half of PrologSlurmctld, which cloud_prolog.sh runs after the site's own. It turns
 * back a job whose account has spent its budget. With fast_start or pods, it waits for the nodes.
 */
#include "base/units.h"
#include "config/pods.h"
#include "engine/account_budgets.h"
#include "fast_start.h"
#include "pod_addresses.h"
#include "program/program.h"
#include "slurm/slurm.h"

enum {
    EXIT_REFUSED = 77 /* the only status for which the script fails the job */
};

typedef struct {
    gboolean has_our_node, has_pod;
} Kinds;

static Kinds kinds_among(const Config *config, const GPtrArray *nodes)
{
    Kinds kinds = { 0 };

    EACH (const char, name, nodes) {
        const NodeSet *nodeset = config_nodeset_of(config, name);

        kinds.has_our_node |= nodeset != NULL;
        kinds.has_pod |= nodeset && nodeset_has_pods(config, nodeset);
    }
    return kinds;
}

static gboolean admit(const Config *config, World *world, const char *hostlist)
{
    const StartingJob job = { g_getenv("SLURM_JOB_ID") ?: "", g_getenv("SLURM_JOB_ACCOUNT"),
                              hostlist };
    g_autoptr(GError) error = NULL;
    g_autoptr(Ledger) ledger = ledger_open(world, config->state_dir, LEDGER_READ, &error);

    if (ledger)
        return account_budgets_admit(config, world, ledger, &job);
    log_warning("job %s: it starts whatever its account has spent: %s", job.id, error->message);
    return TRUE;
}

/* If Slurm kills a waiting prolog just after the job's nodes have come up, only a requeue can start
 * a batch job. An srun or salloc starts by itself. */
static gboolean survives_killed_prolog(const Config *config, World *world)
{
    const char *id = g_getenv("SLURM_JOB_ID") ?: "";
    g_autofree char *conf = slurm_conf_for(config->path);
    g_autoptr(Slurm) slurm = slurm_new(world, config->slurm_bin, conf);
    g_autoptr(Jobs) jobs = slurm_read_job(slurm, id, NULL);

    if (!jobs)
        return FALSE;
    EACH (const Job, job, jobs->all)
        if (same(job->id, id))
            return job->interactive || !job->ends_with_node;
    return FALSE;
}

static gboolean should_wait(const Config *config, World *world, Kinds kinds,
                            gboolean requeueable_only)
{
    if (kinds.has_pod)
        return TRUE;
    if (!config->fast_start || !kinds.has_our_node)
        return FALSE;
    return !requeueable_only || survives_killed_prolog(config, world);
}

static int run(const Config *config, const char *hostlist, gint64 limit_ms,
               gboolean requeueable_only)
{
    g_autoptr(World) world = world_new_real();
    g_autoptr(GPtrArray) nodes = hostlist_expand(hostlist, NULL);
    g_autoptr(GError) error = NULL;
    const Kinds kinds = kinds_among(config, nodes);

    if (config->account_budgets && kinds.has_our_node && !admit(config, world, hostlist))
        return EXIT_REFUSED;
    if (should_wait(config, world, kinds, requeueable_only) &&
        !fast_start_wait(config, world, hostlist, limit_ms, &error))
        log_warning("%s: its job is left to Slurm's 30 s tick: %s", hostlist, error->message);
    else if (kinds.has_pod && !pod_addresses_restore(config, world, nodes, &error))
        log_warning("%s: its pods are left to correct their own addresses: %s", hostlist,
                    error->message);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    static const Usage usage = { "prolog", "LIMIT",
                                 "Wait up to LIMIT for $SLURM_JOB_NODELIST to boot.", 1, 1 };
    g_auto(Program) program = { 0 };
    g_autoptr(GError) error = NULL;
    gint64 limit_ms = 0;
    gboolean requeueable_only = FALSE;
    const GOptionEntry entries[] = {
        OPTION_FLAG("requeueable-only", &requeueable_only,
                    "Do not wait for the nodes of a batch job that cannot be requeued"),
        { 0 },
    };

    if (!program_start(&program, &usage, entries, &argc, &argv, &error) ||
        !duration_parse(argv[1], &limit_ms, &error))
        return (int)program_fail(error);
    log_to_file(program.log, program.config->log_path);
    return run(program.config, g_getenv("SLURM_JOB_NODELIST") ?: "", limit_ms, requeueable_only);
}
