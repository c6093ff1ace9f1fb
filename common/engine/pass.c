#include "base/log.h"
#include "engine/engine.h"
#include "engine/summary.h"
#include "store/layout.h"

/* GCE's rate limits refill on the minute, so a patient call must outlast one. */
#define PATIENT_MS (90 * SECOND_MS)
#define IMPATIENT_MS (5 * SECOND_MS)
#define SLURM_ADVICE "nothing was changed; check that slurmctld is running"

void engine_fail(Engine *engine, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    log_error("%s", message);
    engine->status = MAX(engine->status, EXIT_FAILED);
}

void action_drop(Action *action)
{
    action->kind = ACT_NONE;
    g_clear_pointer(&action->reason, g_free);
}

/* A controller that is reconfiguring answers nobody for ten seconds. slurmsync has its next pass.
 */
static int slurm_tries(const Engine *engine)
{
    return engine->patient ? 2 : 1;
}

/* A copy of /etc/slurm on a test controller must not reap the real cluster's machines. */
static gboolean check_owner(Engine *engine, Controllers *live, GError **error)
{
    for (int left = slurm_tries(engine); !live->owner && left; left--)
        slurm_read_controllers(engine->slurm, live, left == 1 ? error : NULL);
    if (!live->owner)
        return fail_in(error, "cannot read Slurm, so " SLURM_ADVICE ": ");
    return same(live->owner, engine->config->owner) ||
           fail_input(error,
                      "%s was generated for the controller %s, but the live one is %s, so "
                      "nothing was changed; on a second cluster, generate with an id and a state "
                      "directory of its own",
                      engine->config->path, engine->config->owner, live->owner);
}

static Snapshot *read_slurm(Engine *engine, const GPtrArray *nodes, GError **error)
{
    Snapshot *snapshot = NULL;

    for (int left = slurm_tries(engine); !snapshot && left; left--)
        snapshot = slurm_read_nodes(engine->slurm, nodes, left == 1 ? error : NULL);
    if (!snapshot)
        g_prefix_error(error, "cannot read Slurm, so " SLURM_ADVICE ": ");
    return snapshot;
}

static void log_actions(Engine *engine, const GPtrArray *actions, gboolean follow_up)
{
    g_autoptr(GPtrArray) summaries = summaries_of(actions);

    EACH (const Summary, summary, summaries) {
        g_autofree char *line = summary_line(summary);
        const Action *first = summary->actions->pdata[0];

        if (summary->kind == ACT_ALERT || (summary->kind == ACT_GIVE_BACK && first->launch->fault))
            engine_fail(engine, "%s", line);
        else if (summary->kind == ACT_NONE && follow_up)
            log_debug("%s", line);
        else
            log_info("%s", line);
    }
}

static gboolean act(Engine *engine, const Records *records, GPtrArray *actions, gboolean follow_up,
                    GError **error)
{
    g_autoptr(GPtrArray) batches = stage_commit(engine, records, actions, error);

    if (!batches)
        return fail_in(error, "cannot write the ledger, so nothing was launched or deleted: ");
    log_actions(engine, actions, follow_up);
    stage_launch(engine, batches);
    stage_update_slurm(engine, actions);
    stage_destroy(engine, actions);
    return TRUE;
}

static gboolean look_and_act(Engine *engine, const GPtrArray *nodes, gboolean follow_up,
                             GError **error)
{
    g_autoptr(Records) records = ledger_read(engine->ledger, nodes, error);

    if (!records)
        return FALSE;

    g_autoptr(Survey) survey = nodes ? NULL : stage_survey(engine, records);
    g_autoptr(Snapshot) snapshot = read_slurm(engine, nodes, error);
    if (!snapshot)
        return FALSE;

    g_autoptr(GPtrArray) all = nodes ? NULL : config_nodes(engine->config);
    const View view = { engine->config,
                        records,
                        survey,
                        snapshot,
                        nodes ? nodes : all,
                        world_now_ms(engine->world),
                        engine->options->confirmed };
    g_autoptr(GPtrArray) actions = plan_make(&view);

    if (!engine->options->dry_run)
        return act(engine, records, actions, follow_up, error);
    engine->options->dry_run(actions, engine->options->data);
    return TRUE;
}

/* A launch only records what the cloud said. What comes of it, be that an address for Slurm, the
 * next offer or a node given back, is planned by a further pass over its nodes. */
static void see_through(Engine *engine)
{
    do {
        while (engine->settled->len) {
            g_autoptr(GPtrArray) nodes = g_steal_pointer(&engine->settled);
            g_autoptr(GError) error = NULL;

            engine->settled = strings_new();
            stage_save_destroyed(engine);
            if (!look_and_act(engine, nodes, TRUE, &error))
                engine_fail(engine, "%s", error->message);
        }
    } while (task_group_wait_any(engine->work));
    stage_save_destroyed(engine);
}

static gboolean run_open(Engine *engine, GError **error)
{
    const PassOptions *options = engine->options;
    g_auto(Controllers) live = { 0 };

    if (!ledger_bind(engine->ledger, engine->config->id, error) ||
        !check_owner(engine, &live, error))
        return FALSE;
    if (!options->nodes && controllers_has_standby(&live, engine->world->host_name)) {
        log_debug("%s is the controller in charge, so this one does nothing", live.in_charge);
        return TRUE;
    }

    gboolean done = look_and_act(engine, options->nodes, FALSE, error);
    see_through(engine);
    return done;
}

static gboolean run(Engine *engine, GError **error)
{
    const Config *config = engine->config;
    g_autofree char *conf = slurm_conf_for(config->path);
    g_autoptr(Slurm) slurm = slurm_new(engine->world, config->slurm_bin, conf);
    g_autoptr(Calls) calls = calls_new(config, engine->world, config->state_dir,
                                       engine->patient ? PATIENT_MS : IMPATIENT_MS);
    g_autoptr(Ledger) ledger =
        ledger_open(engine->world, config->state_dir,
                    engine->options->dry_run ? LEDGER_INSPECT : LEDGER_WRITE, error);

    if (!ledger)
        return FALSE;
    engine->slurm = slurm;
    engine->calls = calls;
    engine->ledger = ledger;
    engine->work = task_group_new(engine->world->scheduler, ENGINE_WIDTH);
    engine->settled = strings_new();
    engine->destroyed = g_array_new(FALSE, FALSE, sizeof(gint64));

    gboolean done = run_open(engine, error);

    task_group_join(engine->work);
    g_ptr_array_unref(engine->settled);
    g_array_unref(engine->destroyed);
    return done;
}

ExitStatus pass_run(const Config *config, World *world, const PassOptions *options)
{
    Engine engine = { config, options, world, .patient = options->nodes != NULL };
    g_autofree char *locks = g_build_filename(config->state_dir, LOCKS_FILE, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Lock) lock = NULL;

    if (!options->nodes && !options->dry_run) {
        lock = world_try_lock(world, locks, LOCK_SYNC, &error);
        if (!lock && !error) {
            log_info("another slurmsync is in the middle of its pass, so this one does nothing");
            return options->confirmed ? EXIT_FAILED : EXIT_DONE;
        }
    }
    if (!error && run(&engine, &error))
        return engine.status;
    log_error("%s", error->message);
    return error_exit_status(error);
}
