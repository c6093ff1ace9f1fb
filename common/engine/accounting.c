#include "engine/accounting.h"

#include "base/files.h"
#include "base/log.h"
#include "engine/account_budgets.h"
#include "engine/job_costs.h"
#include "engine/job_updates.h"
#include "report/metrics.h"
#include "store/counters.h"
#include "store/history.h"
#include "store/money.h"
#include "store/records.h"

static void write_costs(Engine *engine, const Jobs *queue)
{
    g_autoptr(GError) error = NULL;

    if (!job_costs_write(engine, queue, &error))
        log_warning("jobs' costs are not in their comments yet: %s", error->message);
}

static gboolean note_jobs(Engine *engine, const View *view, GError **error)
{
    const Config *config = engine->config;
    g_autoptr(Jobs) queue = slurm_read_queue(engine->slurm, NULL, error);

    if (!queue)
        return FALSE;
    ledger_begin(engine->ledger);
    EACH (const NodeSet, nodeset, config->nodesets)
        EACH (const Offer, offer, nodeset->offers)
            ledger_note_prices(engine->ledger, nodeset->name, offer);
    ledger_note_work(engine->ledger, queue);
    ledger_prune(engine->ledger, config->history_ms, 2 * config->interval_ms);
    if (!ledger_commit(engine->ledger, error))
        return FALSE;
    /* A job that the prolog has turned back must be kept off its nodes before it may start again.
     */
    account_budgets_apply(engine, queue);
    job_updates_lift_delays(engine, queue);
    job_updates_requeue_unstarted(engine, view, queue);
    write_costs(engine, queue);
    if (!config->metrics_path)
        return TRUE;
    engine->gauges = engine->gauges ? g_string_truncate(engine->gauges, 0) : g_string_new(NULL);
    return metrics_add_gauges(engine->gauges, view, queue, engine->ledger, error);
}

void accounting_note_jobs(Engine *engine, const View *view)
{
    g_autoptr(GError) error = NULL;

    if (!engine->unwritable && !note_jobs(engine, view, &error))
        log_warning("this pass is missing from the costs and metrics: %s", error->message);
}

static void count_calls(const char *cloud, guint made, guint throttled, void *ledger)
{
    ledger_count_up(ledger, (Counter){ "api_calls_total", { cloud }, made });
    ledger_count_up(ledger, (Counter){ "api_throttles_total", { cloud }, throttled });
}

static void back_up_if_due(Engine *engine)
{
    g_autoptr(GError) error = NULL;

    if (ledger_backup_is_due(engine->ledger) && !ledger_back_up(engine->ledger, &error))
        engine_fail(engine, "cannot back up the ledger: %s", error->message);
}

void accounting_finish(Engine *engine)
{
    g_autoptr(GError) error = NULL;

    if (engine->unwritable)
        return;
    ledger_begin(engine->ledger);
    calls_each_tally(engine->calls, count_calls, engine->ledger);
    if (!engine->options->nodes && engine->status == EXIT_DONE)
        ledger_note_good_pass(engine->ledger);
    if (ledger_commit(engine->ledger, &error) && engine->gauges &&
        metrics_add_counters(engine->gauges, engine->config, engine->ledger, &error))
        file_write(engine->config->metrics_path, engine->gauges->str, 0644, &error);
    if (error)
        log_warning("the metrics are not up to date: %s", error->message);
    if (!engine->options->nodes)
        back_up_if_due(engine);
}
