#include "engine/inputs.h"

#include "base/log.h"
#include "engine/listings.h"
#include "engine/reservations.h"
#include "plan/queries.h"
#include "plan/time_limits.h"
#include "slurm/controller.h"
#include "store/account_spend.h"
#include "store/money.h"
#include "store/records.h"

#define UNREAD "cannot read Slurm, so nothing was changed; check that slurmctld is running: "

/* A controller that is reconfiguring answers nobody for ten seconds, so a failed read is tried
 * again. slurmsync need not, since it has its next pass. */
static int slurm_tries(const Engine *engine)
{
    return engine->may_block ? 2 : 1;
}

gboolean inputs_check_controller(Engine *engine, Controllers *live, GError **error)
{
    for (int left = slurm_tries(engine); !live->first && left; left--)
        slurm_read_controllers(engine->slurm, live, left == 1 ? error : NULL);
    if (!live->first)
        return fail_in(error, UNREAD);
    return slurm_check_controller(engine->world, engine->config, live->cluster, live->first, error);
}

void inputs_clear(Inputs *inputs)
{
    g_clear_pointer(&inputs->listing, listing_free);
    g_clear_pointer(&inputs->records, records_free);
    g_clear_pointer(&inputs->snapshot, snapshot_free);
    g_clear_pointer(&inputs->jobs, jobs_free);
    g_clear_pointer(&inputs->jobs_at_risk, jobs_free);
    g_clear_pointer(&inputs->view.boot_times, g_hash_table_unref);
    g_clear_pointer(&inputs->spending, spending_free);
    g_clear_pointer(&inputs->view.account_spend, g_hash_table_unref);
    g_clear_pointer(&inputs->view.maintenances, g_ptr_array_unref);
    g_clear_pointer(&inputs->every_node, g_ptr_array_unref);
    g_clear_pointer(&inputs->view.addresses, g_hash_table_unref);
    g_clear_pointer(&inputs->view.boots, g_hash_table_unref);
}

/* Without its jobs, a node is only started by itself, so a failure here stops nothing. */
static void read_jobs(Engine *engine, Inputs *inputs, const GPtrArray *nodes)
{
    g_autoptr(GError) error = NULL;

    inputs->jobs = slurm_read_jobs(engine->slurm, nodes, &error);
    if (error)
        log_warning("going on without the nodes' jobs: %s", error->message);
    else if (inputs->jobs->all->len)
        inputs->view.jobs = inputs->jobs;
}

/* The resume file never has a job's user or time limit, and on 22.05 it lacks the nodes that are
 * already up. */
static gboolean resume_file_suffices(const Config *config, const Jobs *given)
{
    if (!given || !given->all->len)
        return !time_limits_matter_anywhere(config);
    EACH (const NodeSet, nodeset, config->nodesets)
        if (nodeset->exclusive)
            return FALSE;
    return !given->partial && !time_limits_matter_anywhere(config);
}

/* The nodes in hand, and the other nodes of their jobs. */
static GPtrArray *nodes_of_interest(const View *view)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_autoptr(GHashTable) known = index_new();

    EACH (char, name, view->nodes)
        if (g_hash_table_add(known, name))
            array_add(nodes, name);
    if (!view->jobs)
        return nodes;
    EACH (const Job, job, view->jobs->all)
        EACH (char, name, job->nodes)
            if (g_hash_table_add(known, name))
                array_add(nodes, name);
    return nodes;
}

static gboolean read_spending(Engine *engine, Inputs *inputs, GError **error)
{
    if (!engine->config->has_budget)
        return TRUE;

    g_autoptr(GPtrArray) charges = ledger_read_charges(engine->ledger, error);

    g_clear_pointer(&inputs->spending, spending_free);
    inputs->view.spending = inputs->spending = spending_new(engine->config, charges);
    return charges != NULL;
}

static gboolean read_ledger(Engine *engine, Inputs *inputs, GError **error)
{
    View *view = &inputs->view;
    g_autoptr(GPtrArray) nodes = view->pass == PASS_SYNC ? NULL : nodes_of_interest(view);

    view->records = inputs->records = ledger_read(engine->ledger, nodes, error);
    if (!inputs->records)
        return FALSE;
    if (engine->config->account_budgets && (view->pass == PASS_SYNC || engine->options->dry_run)) {
        view->account_spend = ledger_read_account_spend(engine->ledger, error);
        if (!view->account_spend)
            return FALSE;
    }
    return read_spending(engine, inputs, error);
}

/* While the clouds were listed, another program may have suspended launches and drained nodes. By
 * the ledger as it was before, those nodes would seem ready to return to service. */
static gboolean reread_suspensions(Engine *engine, Inputs *inputs, GError **error)
{
    return ledger_reread_suspensions(engine->ledger, inputs->records, error) &&
           read_spending(engine, inputs, error);
}

static gboolean read_nodes(Engine *engine, Inputs *inputs, GError **error)
{
    View *view = &inputs->view;
    const GPtrArray *nodes = view->nodes;

    if (view->pass == PASS_SYNC || queries_want_every_node(view))
        nodes = NULL;
    g_clear_pointer(&inputs->snapshot, snapshot_free);
    for (int left = slurm_tries(engine); !inputs->snapshot && left; left--) {
        inputs->slurm_read_ms = engine_now_ms(engine);
        inputs->snapshot = slurm_read_nodes(engine->slurm, nodes, left == 1 ? error : NULL);
    }
    view->slurm = inputs->snapshot;
    return inputs->snapshot || fail_in(error, UNREAD);
}

/* These only refine the plan, so a failure to read either stops nothing. */
static void read_boot_times(Engine *engine, Inputs *inputs)
{
    g_autoptr(GPtrArray) nodes = queries_unregistered_nodes(inputs->records);

    inputs->view.boot_times = slurm_read_boot_times(engine->slurm, nodes, NULL);
}

static void read_jobs_at_risk(Engine *engine, Inputs *inputs)
{
    g_autoptr(GPtrArray) nodes = queries_nodes_at_risk(&inputs->view);

    for (int left = slurm_tries(engine); !inputs->jobs_at_risk && left; left--)
        inputs->jobs_at_risk = slurm_read_jobs(engine->slurm, nodes, NULL);
    inputs->view.jobs_at_risk = inputs->jobs_at_risk;
}

static void assume_powered_down(Inputs *inputs)
{
    inputs->view.slurm = inputs->snapshot = snapshot_new();
    snapshot_add(inputs->snapshot, inputs->view.nodes, &(Node){ NODE_DOWN | NODE_POWERED_DOWN });
}

/* What only some nodes need. A console can be slow, so Slurm is read again after one. */
static gboolean read_details(Engine *engine, Inputs *inputs, GError **error)
{
    View *view = &inputs->view;
    g_autoptr(GPtrArray) consoles = queries_consoles(view);

    view->boots = listings_read_boots(engine, consoles);
    if (consoles->len && !read_nodes(engine, inputs, error))
        return FALSE;

    g_autoptr(GPtrArray) unlaunched = queries_unlaunched_nodes(view);
    g_autoptr(GPtrArray) contested = queries_contested_nodes(view);

    read_jobs(engine, inputs, unlaunched);
    view->addresses = slurm_read_addresses(engine->slurm, contested, error);
    return view->addresses || fail_in(error, UNREAD);
}

gboolean inputs_read(Engine *engine, PassKind pass, const GPtrArray *nodes, Inputs *inputs,
                     GError **error)
{
    View *view = &inputs->view;

    *view = (View){
        .pass = pass,
        .config = engine->config,
        .now_ms = engine_now_ms(engine),
        .nodes = nodes,
        .confirmed = engine->options->confirmed,
        .forced = engine->options->forced,
        .slurmctld = engine->slurmctld,
        .first_pass_ms = engine->first_pass_ms,
        .has_no_state = engine->has_no_state,
    };
    if (pass == PASS_POWER) {
        view->jobs = engine->options->jobs;
        if (!resume_file_suffices(engine->config, view->jobs))
            read_jobs(engine, inputs, nodes);
    }
    if (pass == PASS_SYNC)
        view->maintenances = reservations_read_slurm(engine);
    if (!read_ledger(engine, inputs, error))
        return FALSE;
    /* A node that is still powering up after its slurmd has called has been ignored by Slurm. That
     * only follows if its state is read second. */
    if (pass == PASS_POWER && !engine->options->dry_run)
        read_boot_times(engine, inputs);
    if (pass == PASS_SYNC) {
        view->nodes = inputs->every_node = config_nodes(engine->config);
        view->listing = inputs->listing = listings_fetch(engine, view->records);
    }
    reservations_read_clouds(engine, view, inputs->records);
    if (engine->options->without_slurm) {
        assume_powered_down(inputs);
        return TRUE;
    }
    if (!read_nodes(engine, inputs, error))
        return FALSE;
    if (pass == PASS_SYNC &&
        !(read_details(engine, inputs, error) && reread_suspensions(engine, inputs, error)))
        return FALSE;
    read_jobs_at_risk(engine, inputs);
    return TRUE;
}
