/* pass.c - one round is: read, plan, commit, act. Three loops go round that, from the inside out:
 *
 *   1. run_rounds(): if the commit found less money left than the plan had counted on, the round is
 *      repeated, so that the launches that it dropped are planned anew.
 *   2. follow_up(): acting only starts the create calls. When one ends, its result is saved, and a
 *      further round over those nodes sets their addresses, tries the next offer, or fails them.
 *   3. run_pass(): if the plan left a node until the listings have caught up, all of that is
 * repeated after sync.interval. Under cron every pass may follow a gap, so the next one cannot do
 * this. */
#include "engine/pass.h"

#include "base/log.h"
#include "engine/accounting.h"
#include "engine/commit.h"
#include "engine/deletes.h"
#include "engine/inputs.h"
#include "engine/key_push.h"
#include "engine/launcher.h"
#include "engine/node_updates.h"
#include "engine/overflow.h"
#include "engine/pools.h"
#include "engine/reservations.h"
#include "plan/guards.h"
#include "store/layout.h"

/* GCE's rate limits refill on the minute, so a call that may block must outlast one. */
#define LONG_PATIENCE_MS (90 * SECOND_MS)
#define SHORT_PATIENCE_MS (5 * SECOND_MS)

#define LOCK_WAIT_MS (5 * MINUTE_MS)

enum {
    MAX_ROUNDS = 8,
    GATHER_MS = 1000,
    GATHER_STEP_MS = 20,
};

/* What the rounds so far say of the need for another. */
typedef struct {
    gboolean overspent;
    gboolean has_waiting_node;
} Outcome;

static GPtrArray *commit_or_make_do(Engine *engine, const View *view, GPtrArray *actions,
                                    Outcome *outcome)
{
    g_autoptr(GError) error = NULL;

    if (view->has_no_state)
        guards_without_ledger(view, actions, engine->unwritable->message);

    GPtrArray *batches = commit_plan(engine, view, actions, &outcome->overspent, &error);

    if (!batches) {
        engine_fail(engine, "cannot write the ledger, so nothing is launched: %s", error->message);
        guards_without_ledger(view, actions, error->message);
    }
    if (!batches && view->pass == PASS_SYNC && !engine->first_pass_ms)
        engine->first_pass_ms = view->now_ms;
    return batches;
}

static void act(Engine *engine, const Inputs *inputs, GPtrArray *actions, Outcome *outcome)
{
    const View *view = &inputs->view;
    g_autoptr(GPtrArray) batches = commit_or_make_do(engine, view, actions, outcome);

    engine_log_actions(engine, actions, view->pass);
    EACH (const Action, action, actions) {
        outcome->has_waiting_node |= action->kind == ACT_WAIT;
        if (action->kind == ACT_MARK_REFUSED)
            engine_ask_for_follow_up(engine, action->launch->power_up, action->node, TRUE);
    }
    launcher_start(engine, batches);
    /* This drops each failure of a node that Slurm did not take, so the deletes must follow it. */
    if (!engine->options->without_slurm) {
        node_updates_apply(engine, actions, view->slurm, inputs->slurm_read_ms);
        node_updates_note_returned(engine, view, actions);
    }
    key_push_start(engine, actions);
    deletes_start(engine, actions);
    reservations_apply(engine, actions);
}

static gboolean run_round(Engine *engine, PassKind pass, const GPtrArray *nodes, Outcome *outcome,
                          GError **error)
{
    const PassOptions *options = engine->options;
    g_autoptr(GPtrArray) whole = nodes ? config_whole_slices(engine->config, nodes) : NULL;
    g_auto(Inputs) inputs = { 0 };

    if (!inputs_read(engine, pass, whole, &inputs, error))
        return FALSE;

    g_autoptr(GPtrArray) actions = plan_make(&inputs.view);
    gboolean serves_queue = pass == PASS_SYNC && inputs.records->mode == MODE_NORMAL;

    if (options->dry_run) {
        if (serves_queue) {
            pools_explain(engine, actions);
            overflow_explain(engine, &inputs.view, actions);
        }
        options->dry_run(&inputs.view, actions, options->data);
        return TRUE;
    }
    act(engine, &inputs, actions, outcome);
    if (pass == PASS_SYNC && options->accounts)
        accounting_note_jobs(engine, &inputs.view);
    /* A pool's cloud may be the one that is slow. */
    if (serves_queue && !engine->slow_clouds)
        pools_scale(engine);
    if (serves_queue)
        overflow_apply(engine, &inputs.view);
    return TRUE;
}

static gboolean run_rounds(Engine *engine, PassKind pass, const GPtrArray *nodes, Outcome *outcome,
                           GError **error)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        outcome->overspent = FALSE;
        if (!run_round(engine, pass, nodes, outcome, error))
            return FALSE;
        if (!outcome->overspent)
            break;
    }
    return TRUE;
}

/* Successes are collected for up to a second, so that one scontrol call covers them. An instance
 * takes far longer than that to boot. A refusal is handled at once. */
static GPtrArray *gather_follow_ups(Engine *engine)
{
    for (int waited = 0; waited < GATHER_MS && engine->open_batches && !engine->has_refusal;
         waited += GATHER_STEP_MS)
        world_sleep(engine->world, GATHER_STEP_MS);

    GPtrArray *nodes = engine->follow_ups;

    engine->follow_ups = strings_new();
    engine->has_refusal = FALSE;
    return nodes;
}

static void follow_up(Engine *engine, Outcome *outcome)
{
    PassKind pass = engine->options->nodes ? PASS_POWER_FOLLOW_UP : PASS_SYNC_FOLLOW_UP;

    do {
        while (engine->follow_ups->len) {
            g_autoptr(GPtrArray) nodes = gather_follow_ups(engine);
            g_autoptr(GError) error = NULL;

            deletes_save(engine);
            if (!run_rounds(engine, pass, nodes, outcome, &error))
                engine_fail(engine, "%s", error->message);
        }
    } while (task_group_wait_any(engine->work));
    deletes_save(engine);
}

static void round_without_slow_clouds(Engine *engine)
{
    Outcome outcome = { 0 };
    g_autoptr(GError) error = NULL;

    if (!run_rounds(engine, PASS_SYNC, NULL, &outcome, &error))
        engine_fail(engine, "%s", error->message);
    follow_up(engine, &outcome);
}

static gboolean run_pass(Engine *engine, GError **error)
{
    const Config *config = engine->config;
    const GPtrArray *nodes = engine->options->nodes;
    gint64 max_repeats = config->listing_lag_ms / config->interval_ms + 1;

    for (gint64 repeats = 0;; repeats++) {
        Outcome outcome = { 0 };
        gboolean done = run_rounds(engine, nodes ? PASS_POWER : PASS_SYNC, nodes, &outcome, error);

        follow_up(engine, &outcome);
        /* With no state directory, slurmsync has only its own repeated passes to go by. */
        if (engine->has_no_state && !nodes && !engine->options->dry_run)
            outcome.has_waiting_node = TRUE;
        if (!done || !outcome.has_waiting_node || repeats == max_repeats)
            return done;
        world_sleep(engine->world, config->interval_ms);
    }
}

static gboolean run_if_in_charge(Engine *engine, GError **error)
{
    const PassOptions *options = engine->options;
    g_auto(Controllers) live = { 0 };

    if (options->without_slurm)
        return run_pass(engine, error);
    if (!inputs_check_controller(engine, &live, error))
        return FALSE;
    engine->slurmctld = live.slurmctld;
    engine->slurmctld.read_ms = engine_now_ms(engine);
    if (!options->nodes && controllers_has_standby(&live, engine->world->host_name)) {
        log_debug("%s is the controller in charge, so this one does nothing", live.in_charge);
        return TRUE;
    }
    if (!run_pass(engine, error))
        return FALSE;
    if (options->accounts && !options->dry_run)
        accounting_finish(engine);
    return TRUE;
}

static Ledger *open_bound(const Engine *engine, LedgerMode mode, GError **error)
{
    g_autoptr(Ledger) ledger = ledger_open(engine->world, engine->config->state_dir, mode, error);

    if (!ledger || !ledger_bind(ledger, engine->config->id, error))
        return NULL;
    return g_steal_pointer(&ledger);
}

/* Copying a large ledger is slow, so one that is bound to this cluster already is read in place. */
static Ledger *open_for_dry_run(const Engine *engine, GError **error)
{
    g_autoptr(Ledger) ledger =
        ledger_open(engine->world, engine->config->state_dir, LEDGER_READ, NULL);
    g_autofree char *id = NULL;

    if (ledger && ledger_cluster_id(ledger, &id, NULL) && same(id, engine->config->id))
        return g_steal_pointer(&ledger);
    return open_bound(engine, LEDGER_INSPECT, error);
}

static Ledger *open_for_writing(Engine *engine, GError **error)
{
    Ledger *ledger = NULL;

    /* A first try that finds the ledger corrupt sets it aside, and the second then starts anew. */
    if (!engine->unwritable)
        ledger = open_bound(engine, LEDGER_WRITE, NULL);
    if (!engine->unwritable && !ledger)
        ledger = open_bound(engine, LEDGER_WRITE, &engine->unwritable);
    /* On a full or read-only disk, a copy still lets instances be deleted and nodes be told why. */
    return ledger ?: open_bound(engine, LEDGER_INSPECT, error);
}

static gboolean state_dir_is_gone(const Engine *engine)
{
    return g_error_matches(engine->unwritable, G_FILE_ERROR, G_FILE_ERROR_NOENT);
}

static gboolean run(Engine *engine, GError **error)
{
    const Config *config = engine->config;
    g_autofree char *conf = slurm_conf_for(config->path);
    g_autoptr(Slurm) slurm = slurm_new(engine->world, config->slurm_bin, conf);
    g_autoptr(Ledger) ledger = engine->options->dry_run ? open_for_dry_run(engine, error)
                                                        : open_for_writing(engine, error);

    if (!ledger)
        return FALSE;

    /* A cache of tokens would make a lost state directory again, and as root for nobody's use. */
    g_autoptr(Calls) calls =
        calls_new(config, engine->world, state_dir_is_gone(engine) ? NULL : config->state_dir,
                  engine->may_block ? LONG_PATIENCE_MS : SHORT_PATIENCE_MS);

    engine->slurm = slurm;
    engine->calls = calls;
    engine->ledger = ledger;
    engine->work = task_group_new(engine->world->scheduler, ENGINE_WIDTH);
    engine->follow_ups = strings_new();
    engine->unsent = g_ptr_array_new();
    engine->deletes_sent = g_array_new(FALSE, FALSE, sizeof(gint64));

    gboolean done = run_if_in_charge(engine, error);

    task_group_join(engine->work);
    if (engine->gauges)
        g_string_free(engine->gauges, TRUE);
    g_ptr_array_unref(engine->follow_ups);
    g_ptr_array_unref(engine->unsent);
    g_array_unref(engine->deletes_sent);
    return done;
}

ExitStatus pass_run(const Config *config, World *world, const PassOptions *options)
{
    Engine engine = {
        .config = config,
        .options = options,
        .world = world,
        .may_block = options->nodes != NULL,
        .round_without_slow_clouds = options->dry_run ? NULL : round_without_slow_clouds,
    };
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
    engine.has_no_state = state_dir_is_gone(&engine);
    if (engine.has_no_state)
        engine_fail(&engine,
                    "%s is gone, so nothing is launched, and instances are known by their tags "
                    "alone; run \"slurmburst generate\" to make it again",
                    config->state_dir);
    if (!run(&engine, &error)) {
        log_error("%s", error->message);
        engine.status = error_exit_status(error);
    }
    g_clear_error(&engine.unwritable);
    return engine.status;
}
