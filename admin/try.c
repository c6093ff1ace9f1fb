/* slurmburst try NODESET. It goes through Slurm, so that it meets whatever a job would. */
#include <stdio.h>

#include "base/process.h"
#include "base/text.h"
#include "model/boot.h"
#include "report/status.h"
#include "screen.h"
#include "store/records.h"
#include "timeline.h"
#include "trial_job.h"

#define POLL_MS 500
#define LONGEST_PASS_GAP_MS (5 * SECOND_MS)
#define RESUME_PATIENCE_MS (45 * SECOND_MS) /* Slurm looks every ten seconds */
#define EPILOG_PATIENCE_MS (2 * MINUTE_MS)
#define DRAIN_PATIENCE_MS (5 * SECOND_MS)

typedef struct {
    Admin *admin;
    TrialJob job;
    const NodeSet *nodeset;
    char *node;
    char *obstacle; /* to finding a node */
    Ledger *ledger;
    Calls *calls;
    gint64 began_ms, passed_ms;
    GHashTable *told;
    Json *steps;
    /* As last seen. */
    Snapshot *slurm;
    Records *history;
    Cause failure; /* the latest in the ledger */

    Cause verdict; /* why the boot failed, if the ledger or Slurm says */
    gboolean cleaned_up;
} Trial;

static void trial_clear(Trial *trial)
{
    if (trial->job.user)
        process_give_up_root();
    g_clear_pointer(&trial->ledger, ledger_close);
    g_clear_pointer(&trial->calls, calls_free);
    g_clear_pointer(&trial->slurm, snapshot_free);
    g_clear_pointer(&trial->history, records_free);
    g_hash_table_unref(trial->told);
    json_free(trial->steps);
    cause_clear(&trial->failure);
    cause_clear(&trial->verdict);
    g_free(trial->obstacle);
    g_free(trial->node);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* Takes `text`, and tells it only once. */
static void tell(Trial *trial, Ink ink, char *text)
{
    double seconds = (double)(world_now_ms(trial->admin->world) - trial->began_ms) / SECOND_MS;
    g_autofree char *lead = g_strdup_printf("%6.1fs  ", seconds);

    if (!g_hash_table_add(trial->told, text))
        return;

    Json *step = json_append_object(trial->steps, "steps");

    json_set_amount(step, "seconds", seconds);
    json_set_text(step, "text", text);
    if (!trial->admin->json)
        screen_say(ink, lead, "%s", text);
}

static void choose_node(const View *view, const GPtrArray *actions, void *data)
{
    Trial *trial = data;
    g_autoptr(GPtrArray) names = hostlist_names(trial->nodeset->nodes);
    g_autoptr(GPtrArray) statuses = nodeset_statuses(view);
    const Cause *suspension = &nodeset_status_find(statuses, trial->nodeset)->suspension;

    (void)actions;
    if (suspension->code != CAUSE_NONE)
        trial->obstacle = cause_with_remedy(suspension);
    else
        trial->obstacle = g_strdup("none of its nodes is simply off; see \"slurmburst status "
                                   "--nodes\", and run \"slurmburst doctor\"");
    for (guint i = names->len; i-- > trial->nodeset->min && !trial->node;)
        if (same(node_describe(snapshot_find(view->slurm, names->pdata[i])), "off"))
            trial->node = g_strdup(names->pdata[i]);
}

static const Launch *latest_launch(const Trial *trial)
{
    const Launch *launch =
        trial->history ? array_at(trial->history->launches, trial->history->launches->len - 1)
                       : NULL;

    return launch && launch->batch->created_ms >= trial->began_ms ? launch : NULL;
}

static void tell_stages(Trial *trial, const Launch *launch)
{
    g_autofree char *text = calls_console(trial->calls, launch->batch->cloud,
                                          launch->batch->location, launch->ref, NULL);
    g_autoptr(Boot) boot = boot_parse(text ?: "");

    EACH (const char, stage, boot->stages)
        if (!same(stage, "done"))
            tell(trial, INK_PLAIN, g_strconcat("stage ", stage, NULL));
}

/* It makes passes of its own, since the timer may not be running yet. Gives the node, or NULL. */
static const Node *observe(Trial *trial)
{
    const Admin *admin = trial->admin;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    const Launch *launch = latest_launch(trial);

    world_sleep(admin->world, POLL_MS);
    if (world_now_ms(admin->world) - trial->passed_ms >=
        MIN(admin->config->interval_ms, LONGEST_PASS_GAP_MS)) {
        if (launch && launch->state == LAUNCH_BOOTED)
            tell_stages(trial, launch);
        admin_pass(admin, (PassOptions){ 0 });
        trial->passed_ms = world_now_ms(admin->world);
    }
    array_add(nodes, trial->node);
    g_clear_pointer(&trial->slurm, snapshot_free);
    g_clear_pointer(&trial->history, records_free);
    trial->history = ledger_read_history(trial->ledger, trial->node, NULL);
    trial->slurm = trial->history ? slurm_read_nodes(admin->slurm, nodes, NULL) : NULL;

    g_autoptr(GPtrArray) events = latest_launch(trial) ? timeline_of(trial->history) : NULL;

    EACH (const Event, event, events) {
        if (event->at_ms < trial->began_ms || event->is_power_up)
            continue;
        tell(trial, event->failure ? INK_RED : INK_PLAIN, g_strdup(event->text));
        if (event->failure) {
            cause_clear(&trial->failure);
            trial->failure = cause_copy(event->failure);
        }
    }
    return trial->slurm ? snapshot_find(trial->slurm, trial->node) : NULL;
}

static gboolean change(const Trial *trial, ChangeKind kind, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) missed = index_new();
    g_auto(Cause) cause = cause_plain(CAUSE_TRIAL_FAILED);
    g_autofree char *reason = kind == CHANGE_DOWN ? cause_to_reason(&cause) : NULL;

    array_add(nodes, trial->node);
    return slurm_change(trial->admin->slurm, &(Change){ kind, nodes, .reason = reason }, missed,
                        error);
}

static gboolean fail_as_down(Trial *trial, const Node *node, GError **error)
{
    const Launch *launch = latest_launch(trial);

    if (launch && !launch_is_live(launch) && trial->failure.text)
        trial->verdict = cause_copy(&trial->failure);
    else
        trial->verdict = cause_from_reason(node->reason);
    return fail(error, "the node is down: %s", node_reason(node) ?: "no reason is given");
}

/* slurmctld takes a node's address from the source of its registration. */
static void tell_of_nat(Trial *trial, const Launch *launch)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();

    array_add(nodes, trial->node);

    g_autoptr(GHashTable) addresses = slurm_read_addresses(trial->admin->slurm, nodes, NULL);
    const char *seen = addresses ? g_hash_table_lookup(addresses, trial->node) : NULL;

    if (!seen || !launch->address || !g_hostname_is_ip_address(seen) || same(seen, launch->address))
        return;
    tell(trial, INK_RED,
         g_strdup_printf(
             "it registered from %s, and its instance has %s, so there is NAT on the way "
             "to the controller; route between them without it",
             seen, launch->address));
}

static gboolean await_boot(Trial *trial, GError **error)
{
    while (!admin_is_interrupted()) {
        const Node *node = observe(trial);
        const Launch *launch = latest_launch(trial);
        gint64 waited_ms = world_now_ms(trial->admin->world) - trial->began_ms;

        if (node && (node->flags & NODE_DOWN))
            return fail_as_down(trial, node, error);
        if (launch && launch->state == LAUNCH_REGISTERED) {
            tell_of_nat(trial, launch);
            return TRUE;
        }
        if (!launch && waited_ms > RESUME_PATIENCE_MS)
            return fail(error, "Slurm has not run resume, so its power saving is off; run "
                               "\"slurmburst doctor\", and restart slurmctld");
        if (waited_ms > trial->admin->config->resume_timeout_ms + RESUME_PATIENCE_MS)
            return fail(error, "it is not up after ResumeTimeout; see \"slurmburst why %s\"",
                        trial->node);
    }
    return fail(error, "interrupted");
}

/* A node is completing until its Epilog has ended, and only then does Slurm know how that went. */
static const Node *await_epilog(Trial *trial)
{
    gint64 deadline_ms = world_now_ms(trial->admin->world) + EPILOG_PATIENCE_MS;
    const Node *node = observe(trial);

    while (node && (node->flags & (NODE_COMPLETING | NODE_NOT_RESPONDING)) == NODE_COMPLETING &&
           world_now_ms(trial->admin->world) < deadline_ms && !admin_is_interrupted())
        node = observe(trial);
    return node;
}

/* If a Prolog fails, slurmd ends the job first, and only then has its node drained. */
static const Node *await_drain(Trial *trial, const Node *node)
{
    gint64 deadline_ms = world_now_ms(trial->admin->world) + DRAIN_PATIENCE_MS;

    while (node && !node_reason(node) && world_now_ms(trial->admin->world) < deadline_ms &&
           !admin_is_interrupted())
        node = observe(trial);
    return node;
}

static gboolean run_command(Trial *trial, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *output = trial_job_run(&trial->job, trial->admin, &cause);

    if (output)
        tell(trial, INK_GREEN,
             g_strdup_printf("%s printed: %.2000s", trial->job.submission.command,
                             g_strchomp(output)));

    const Node *node = await_epilog(trial);

    if (cause)
        node = await_drain(trial, node);
    if (admin_is_interrupted())
        return fail(error, "interrupted");
    return trial_job_judge(&trial->job, trial->admin, cause, node, error);
}

/* Only a forced power-down ends a power-up, and it would end a job that has come meanwhile. */
static void clean_up(Trial *trial)
{
    gint64 deadline_ms =
        world_now_ms(trial->admin->world) + 2 * trial->admin->config->resume_timeout_ms;

    for (gboolean asked = FALSE; world_now_ms(trial->admin->world) < deadline_ms;) {
        const Node *node = observe(trial);
        const Launch *launch = latest_launch(trial);
        Power power = node_power(node);
        gboolean off = power == POWER_OFF || power == POWERING_DOWN;

        if (off && (!launch || launch->state == LAUNCH_DELETED || launch->stopped_ms)) {
            trial->cleaned_up = TRUE;
            return;
        }
        /* A node that Slurm cannot reach never finishes completing. */
        if (node && (node->flags & (NODE_COMPLETING | NODE_NOT_RESPONDING | NODE_BUSY)) ==
                        (NODE_COMPLETING | NODE_NOT_RESPONDING))
            change(trial, CHANGE_DOWN, NULL);
        if (node && !off && !asked && !(node->flags & NODE_COMPLETING)) {
            asked = change(trial,
                           power == POWER_ON || (node->flags & NODE_BUSY) ? CHANGE_POWER_DOWN
                                                                          : CHANGE_POWER_OFF,
                           NULL);
            tell(trial, INK_PLAIN,
                 g_strdup_printf("powering %s down%s", trial->node,
                                 node->flags & NODE_BUSY ? " once its job has ended" : ""));
        }
        if (power == POWER_UP_REQUESTED && asked && !launch)
            break;
    }
    tell(trial, INK_RED,
         g_strdup_printf("%s is not yet seen gone; slurmsync will finish that", trial->node));
}

static gboolean prepare(Trial *trial, GError **error)
{
    const Admin *admin = trial->admin;
    Submission *submission = &trial->job.submission;

    EACH (const Partition, partition, admin->config->partitions)
        if (!submission->partition && g_ptr_array_find(partition->nodesets, trial->nodeset, NULL))
            submission->partition = partition->name;
    if (!submission->partition)
        return fail_input(error, "node set %s is in no partition; add it to one",
                          trial->nodeset->name);
    if (!admin_look(admin, FALSE, choose_node, trial))
        return FALSE;
    if (!trial->node)
        return fail(error, "cannot try %s: %s", trial->nodeset->name, trial->obstacle);
    submission->node = trial->node;
    if (!trial_job_test(&trial->job, admin, error))
        return FALSE;
    trial->calls = admin_calls(admin);
    trial->ledger = admin_ledger(admin, LEDGER_WRITE, error);
    return trial->ledger != NULL;
}

static gboolean conclude(Trial *trial, const GError *failure)
{
    gboolean passed = !failure && trial->cleaned_up;
    g_auto(Advice) advice = { 0 };

    if (trial->verdict.text)
        advice = (Advice){ cause_without_remedy(&trial->verdict), cause_remedy(&trial->verdict) };
    else if (failure)
        advice = advice_of(failure->message);
    json_set_text(trial->steps, "node", trial->node);
    json_set_truth(trial->steps, "passed", passed);
    json_set_truth(trial->steps, "cleaned_up", trial->cleaned_up);
    json_set_text(trial->steps, "cause", advice.finding);
    json_set_text(trial->steps, "fix", advice.remedy);
    admin_set_cause(trial->steps, &trial->verdict);
    if (trial->admin->json) {
        json_print(trial->steps);
        return passed;
    }
    if (passed)
        screen_say(INK_GREEN, "Passed: ", "%s ran a command, and its instance is deleted.",
                   trial->node);
    if (advice.finding)
        screen_say(INK_RED, "Failed: ", "%s", advice.finding);
    if (advice.remedy)
        screen_say(INK_GREEN, "Fix:    ", "%s", advice.remedy);
    return passed;
}

gboolean verb_try(Call *call, GError **error)
{
    static const Usage usage = {
        "slurmburst try", "NODESET",
        "Launch one instance through Slurm, run a command on it, and delete it.", 1, 1
    };
    g_autofree char *command = NULL, *user = NULL, *account = NULL, *qos = NULL;
    const GOptionEntry entries[] = {
        OPTION_TEXT("command", &command, "TEXT", "What to run (hostname)"),
        OPTION_TEXT("user", &user, "NAME", "Whose job it is (SlurmUser's)"),
        OPTION_TEXT("account", &account, "NAME", "The job's account (the user's default)"),
        OPTION_TEXT("qos", &qos, "NAME", "The job's QOS (the user's default)"),
        { 0 },
    };
    g_auto(Admin) admin = { 0 };
    g_auto(Trial) trial = { &admin, .told = string_set_new(), .steps = json_object_new_object() };
    g_autoptr(GError) failure = NULL;

    if (!admin_read(&admin, call, &usage, entries, error))
        return FALSE;
    trial.job =
        (TrialJob){ { .account = account, .qos = qos, .command = command ?: "hostname" }, user };
    if (!trial_job_become_owner(&trial.job, &admin, error) ||
        !(trial.nodeset = admin_nodeset(&admin, call->argv[1], error)) || !prepare(&trial, error))
        return FALSE;
    if (!admin.verbose)
        log_set_quiet(admin.log, TRUE);
    trial.began_ms = trial.passed_ms = world_now_ms(admin.world);
    if (admin_is_interrupted() || !change(&trial, CHANGE_POWER_UP, error))
        return FALSE;
    tell(&trial, INK_PLAIN, g_strdup_printf("asked Slurm to power up %s", trial.node));
    if (await_boot(&trial, &failure))
        run_command(&trial, &failure);
    clean_up(&trial);
    return conclude(&trial, failure);
}
