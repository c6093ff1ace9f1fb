#include "base/log.h"
#include "engine/engine.h"
#include "engine/summary.h"
#include "store/layout.h"

/* GCE's rate limits refill on the minute, so a patient call must outlast one. */
#define PATIENT_MS (90 * SECOND_MS)
#define IMPATIENT_MS (5 * SECOND_MS)

#define LOCK_WAIT_MS (5 * MINUTE_MS)

enum {
    MAX_REPLANS = 8,
    GATHER_MS = 1000,
    GATHER_STEP_MS = 20,
};

void engine_fail(Engine *engine, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    log_error("%s", message);
    engine->status = MAX(engine->status, EXIT_FAILED);
}

static void log_actions(Engine *engine, const GPtrArray *actions, gboolean follow_up)
{
    g_autoptr(GPtrArray) summaries = summaries_of(actions);

    EACH (const Summary, summary, summaries) {
        g_autofree char *line = summary_line(summary);
        const Action *first = summary->actions->pdata[0];

        if (summary->kind == ACT_ALERT ||
            (summary->kind == ACT_GIVE_BACK && (!first->launch || first->launch->fault)))
            engine_fail(engine, "%s", line);
        else if (summary->kind == ACT_NONE && follow_up)
            log_debug("%s", line);
        else
            log_info("%s", line);
    }
}

static void act(Engine *engine, const View *view, GPtrArray *actions, gboolean follow_up,
                gint64 asked_ms)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) batches = stage_commit(engine, view, actions, &error);

    if (!batches) {
        engine_fail(engine, "cannot write the ledger, so nothing is launched: %s", error->message);
        plan_without_ledger(view, actions, error->message);
    }
    log_actions(engine, actions, follow_up);
    EACH (const Action, action, actions)
        engine->unfinished |= action->kind == ACT_WAIT;
    stage_launch(engine, batches);
    stage_update_slurm(engine, actions, asked_ms);
    stage_push(engine, actions);
    stage_destroy(engine, actions);
}

static gboolean plan_once(Engine *engine, const GPtrArray *nodes, gboolean follow_up,
                          GError **error)
{
    g_auto(Reading) reading = {
        .view = { engine->config, .nodes = nodes, .now_ms = world_now_ms(engine->world),
                  .confirmed = engine->options->confirmed, .called = nodes && !follow_up,
                  .repairing = !engine->options->nodes, .forced = engine->options->forced }
    };

    if (!stage_read(engine, &reading, error))
        return FALSE;

    g_autoptr(GPtrArray) actions = plan_make(&reading.view);
    g_autoptr(GPtrArray) scalings = actions_new();

    if (!engine->options->dry_run)
        act(engine, &reading.view, actions, follow_up, reading.asked_ms);
    if (!nodes && engine->options->keeps_books && !engine->options->dry_run)
        stage_keep_books(engine, &reading.view);
    if (!nodes && reading.records->mode == MODE_NORMAL)
        stage_scale(engine, engine->options->dry_run ? actions : scalings);
    log_actions(engine, scalings, FALSE);
    if (engine->options->dry_run)
        engine->options->dry_run(&reading.view, actions, engine->options->data);
    return TRUE;
}

/* Launches that the money did not reach are planned anew, now that it is seen to be spent. */
static gboolean look_and_act(Engine *engine, const GPtrArray *nodes, gboolean follow_up,
                             GError **error)
{
    gboolean done = TRUE;

    for (int left = MAX_REPLANS; done && left && (left == MAX_REPLANS || engine->overspent);
         left--) {
        engine->overspent = FALSE;
        done = plan_once(engine, nodes, follow_up, error);
    }
    return done;
}

/* A machine takes far longer than this to boot, so its address can wait for those of the other
 * batches, and Slurm is told of all at once. A refusal cannot. */
static void gather_outcomes(Engine *engine)
{
    for (int waited = 0; waited < GATHER_MS && engine->flying && !engine->urgent;
         waited += GATHER_STEP_MS)
        world_sleep(engine->world, GATHER_STEP_MS);
    engine->urgent = FALSE;
}

/* A launch only records what the cloud said. What comes of it, be that an address for Slurm, the
 * next offer or a node given back, is planned by a further pass over its nodes. */
static void see_through(Engine *engine)
{
    do {
        while (engine->settled->len) {
            gather_outcomes(engine);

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
    const Config *config = engine->config;
    const PassOptions *options = engine->options;
    g_auto(Controllers) live = { 0 };

    if (!stage_check_owner(engine, &live, error))
        return FALSE;
    if (!options->nodes && controllers_has_standby(&live, engine->world->host_name)) {
        log_debug("%s is the controller in charge, so this one does nothing", live.in_charge);
        return TRUE;
    }

    /* Under cron, every pass may follow a gap, so the wait cannot be left to the next one. */
    for (gint64 left = config->listing_lag_ms / config->interval_ms + 1;; left--) {
        engine->unfinished = FALSE;

        gboolean done = look_and_act(engine, options->nodes, FALSE, error);
        see_through(engine);
        if (!done || !engine->unfinished || !left || engine->unwritable)
            return done;
        world_sleep(engine->world, config->interval_ms);
    }
}

/* On a full or read-only disk, a copy still lets machines be deleted and nodes be told why. */
static Ledger *open_ledger(Engine *engine, GError **error)
{
    const Config *config = engine->config;

    /* Twice, since the first try sets a corrupt ledger aside. */
    for (int tries = engine->options->dry_run || engine->unwritable ? 0 : 2; tries; tries--) {
        g_clear_error(&engine->unwritable);

        g_autoptr(Ledger) ledger =
            ledger_open(engine->world, config->state_dir, LEDGER_WRITE, &engine->unwritable);
        if (ledger && ledger_bind(ledger, config->id, &engine->unwritable))
            return g_steal_pointer(&ledger);
    }

    g_autoptr(Ledger) direct =
        engine->options->dry_run ? ledger_open(engine->world, config->state_dir, LEDGER_READ, NULL)
                                 : NULL;
    g_autofree char *bound = NULL;

    if (direct && ledger_cluster_id(direct, &bound, NULL) && same(bound, config->id))
        return g_steal_pointer(&direct);

    g_autoptr(Ledger) copy = ledger_open(engine->world, config->state_dir, LEDGER_INSPECT, error);
    return copy && ledger_bind(copy, config->id, error) ? g_steal_pointer(&copy) : NULL;
}

static gboolean run(Engine *engine, GError **error)
{
    const Config *config = engine->config;
    g_autofree char *conf = slurm_conf_for(config->path);
    g_autoptr(Slurm) slurm = slurm_new(engine->world, config->slurm_bin, conf);
    g_autoptr(Calls) calls = calls_new(config, engine->world, config->state_dir,
                                       engine->patient ? PATIENT_MS : IMPATIENT_MS);
    g_autoptr(Ledger) ledger = open_ledger(engine, error);

    if (!ledger)
        return FALSE;
    engine->slurm = slurm;
    engine->calls = calls;
    engine->ledger = ledger;
    engine->work = task_group_new(engine->world->scheduler, ENGINE_WIDTH);
    engine->settled = strings_new();
    engine->unsent = g_ptr_array_new();
    engine->destroyed = g_array_new(FALSE, FALSE, sizeof(gint64));

    gboolean done = run_open(engine, error);

    task_group_join(engine->work);
    if (engine->options->keeps_books && !engine->options->dry_run && done)
        stage_close_books(engine);
    if (engine->gauges)
        g_string_free(engine->gauges, TRUE);
    g_ptr_array_unref(engine->settled);
    g_ptr_array_unref(engine->unsent);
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
        lock = world_lock(world, locks, LOCK_SYNC, options->waits ? LOCK_WAIT_MS : 0,
                          &engine.unwritable);
        if (!lock && !engine.unwritable) {
            log_info("another slurmsync is in the middle of its pass, so this one does nothing");
            return options->confirmed || options->waits ? EXIT_FAILED : EXIT_DONE;
        }
    }
    if (!run(&engine, &error)) {
        log_error("%s", error->message);
        engine.status = error_exit_status(error);
    }
    g_clear_error(&engine.unwritable);
    return engine.status;
}
