/* reading.c - the ledger, the clouds and Slurm, in that order, into a View. */
#include "base/log.h"
#include "engine/engine.h"

#define UNREAD "cannot read Slurm, so nothing was changed; check that slurmctld is running: "

/* A controller that is reconfiguring answers nobody for ten seconds. slurmsync has its next pass.
 */
static int slurm_tries(const Engine *engine)
{
    return engine->patient ? 2 : 1;
}

/* A copy of /etc/slurm on a test controller must not reap the real cluster's machines. */
gboolean stage_check_owner(Engine *engine, Controllers *live, GError **error)
{
    for (int left = slurm_tries(engine); !live->owner && left; left--)
        slurm_read_controllers(engine->slurm, live, left == 1 ? error : NULL);
    if (!live->owner)
        return fail_in(error, UNREAD);
    return same(live->owner, engine->config->owner) || !engine->config->nodesets->len ||
           fail_input(error,
                      "%s was generated for the controller %s, but the live one is %s, so "
                      "nothing was changed; on a second cluster, generate with an id and a state "
                      "directory of its own",
                      engine->config->path, engine->config->owner, live->owner);
}

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->survey, survey_free);
    g_clear_pointer(&reading->records, records_free);
    g_clear_pointer(&reading->snapshot, snapshot_free);
    g_clear_pointer(&reading->jobs, jobs_free);
    g_clear_pointer(&reading->spending, spending_free);
    g_clear_pointer(&reading->every_node, g_ptr_array_unref);
    g_clear_pointer(&reading->view.addresses, g_hash_table_unref);
    g_clear_pointer(&reading->view.boots, g_hash_table_unref);
}

/* Without its jobs, a node is only started by itself, so a failure here stops nothing. */
static void read_jobs(Engine *engine, Reading *reading, const GPtrArray *nodes)
{
    g_autoptr(GError) error = NULL;

    reading->jobs = slurm_read_jobs(engine->slurm, nodes, &error);
    if (error)
        log_warning("going on without the nodes' jobs: %s", error->message);
    else if (reading->jobs->all->len)
        reading->view.jobs = reading->jobs;
}

/* The resume file never has a job's user, and on 22.05 it lacks the nodes that are already up. */
static void complete_jobs(Engine *engine, Reading *reading)
{
    const Jobs *given = reading->view.jobs = engine->options->jobs;
    gboolean wanting = given && given->partial;

    EACH (const NodeSet, nodeset, engine->config->nodesets)
        wanting |= nodeset->exclusive;
    if (wanting && given && given->all->len)
        read_jobs(engine, reading, reading->view.nodes);
}

/* The launches of the nodes in hand, and of the other nodes of their jobs. */
static gboolean read_ledger(Engine *engine, Reading *reading, GError **error)
{
    const View *view = &reading->view;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) known = index_new();

    EACH (char, name, view->nodes)
        if (g_hash_table_add(known, name))
            array_add(nodes, name);
    EACH (const Job, job, view->jobs ? view->jobs->all : NULL)
        EACH (char, name, job->nodes)
            if (g_hash_table_add(known, name))
                array_add(nodes, name);
    reading->view.records = reading->records =
        ledger_read(engine->ledger, view->nodes ? nodes : NULL, error);
    if (!reading->records || !engine->config->has_budget)
        return reading->records != NULL;

    g_autoptr(GPtrArray) charges = ledger_read_charges(engine->ledger, error);

    reading->view.spending = reading->spending = spending_new(engine->config, charges);
    return charges != NULL;
}

static gboolean read_nodes(Engine *engine, Reading *reading, GError **error)
{
    const View *view = &reading->view;
    gboolean all = view->survey || plan_wants_every_node(view);

    g_clear_pointer(&reading->snapshot, snapshot_free);
    for (int left = slurm_tries(engine); !reading->snapshot && left; left--) {
        reading->asked_ms = world_now_ms(engine->world);
        reading->snapshot =
            slurm_read_nodes(engine->slurm, all ? NULL : view->nodes, left == 1 ? error : NULL);
    }
    reading->view.slurm = reading->snapshot;
    return reading->snapshot || fail_in(error, UNREAD);
}

/* What only some nodes need. A console can be slow, so Slurm is read again after one. */
static gboolean read_details(Engine *engine, Reading *reading, GError **error)
{
    View *view = &reading->view;
    g_autoptr(GPtrArray) consoles = plan_consoles(view);

    view->boots = stage_read_boots(engine, consoles);
    if (consoles->len && !read_nodes(engine, reading, error))
        return FALSE;

    g_autoptr(GPtrArray) unbacked = plan_unbacked(view->records, view->slurm, view->nodes);
    g_autoptr(GPtrArray) contested = plan_contested(view->config, view->survey);

    read_jobs(engine, reading, unbacked);
    view->addresses = slurm_read_addresses(engine->slurm, contested, error);
    return view->addresses || fail_in(error, UNREAD);
}

gboolean stage_read(Engine *engine, Reading *reading, GError **error)
{
    View *view = &reading->view;

    if (view->called)
        complete_jobs(engine, reading);
    if (!read_ledger(engine, reading, error))
        return FALSE;
    if (view->nodes)
        return read_nodes(engine, reading, error);
    view->nodes = reading->every_node = config_nodes(engine->config);
    view->survey = reading->survey = stage_survey(engine, view->records);
    return read_nodes(engine, reading, error) && read_details(engine, reading, error);
}
