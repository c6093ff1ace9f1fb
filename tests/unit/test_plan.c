/* Runs the planner on each row of plan_rows.h, and on the tables here for pools and pending jobs.
 */
#include "plan/accounts.h"
#include "plan/guards.h"
#include "plan/overflow.h"
#include "plan/pools/sizing.h"
#include "plan/queries.h"
#include "plan/requeue.h"
#include "plan/unstarted.h"
#include "plan_rows.h"
#include "support.h"

/* A Slinky NodeSet of 4-CPU nodes, with at most 5 of them, whose pods are all idle. */
typedef struct {
    const char *name;
    gint64 replicas, jobs, cpus_a_job;
    const char *actions;
    gint64 wanted;
    const char *rival;
} PoolRow;

static const PoolRow pool_rows[] = {
    { "small-jobs-share-nodes", 0, 6, 2, "scale:pool-size no-op:pool-job", 3 },
    { "max-is-the-limit", 0, 9, 4, "scale:pool-size no-op:pool-job", 5 },
    { "job-too-large-is-not-counted", 0, 1, 100, "no-op:pool-size no-op:pool-job", 0 },
    { "another-autoscaler-is-left-alone", 0, 1, 4, "alert:pool-blocked no-op:pool-job", 1, "keda" },
};

static char *describe(const Action *action)
{
    const char *name = action_name(action), *cause = cause_info(action->cause.code)->id;

    g_assert_cmpstr(action->cause.text, >, "");
    if (action->kind != ACT_LAUNCH)
        return g_strdup_printf("%s:%s", name, cause);
    if (action->request.stopped)
        return g_strdup_printf("%s@stopped:%s", name, cause);
    return g_strdup_printf("%s@%d:%s", name, (int)action->request.offer_index, cause);
}

static void assert_actions(const GPtrArray *actions, const char *expected)
{
    g_autoptr(GPtrArray) words = strings_new();
    g_autoptr(GString) got = g_string_new(NULL);

    EACH (const Action, action, actions)
        if (action->kind != ACT_DROPPED)
            g_ptr_array_add(words, describe(action));
    for (guint i = 0, run; i < words->len; i += run) {
        for (run = 1; same(array_at(words, i + run), words->pdata[i]); run++)
            continue;
        if (run > 1)
            g_string_append_printf(got, "%u*", run);
        g_string_append_printf(got, "%s ", (const char *)words->pdata[i]);
    }
    g_assert_cmpstr(g_strchomp(got->str), ==, expected);
}

static GPtrArray *plan(const Scene *scene)
{
    g_autoptr(Spending) spending = spending_new(scene->config, scene->charges);
    const View view = scene_view(scene, spending);
    GPtrArray *actions = plan_make(&view);

    if (scene->ledger_fails)
        guards_without_ledger(&view, actions, "the disk is full");
    return actions;
}

static void assert_plan(const Scene *scene, const char *expected)
{
    g_autoptr(GPtrArray) actions = plan(scene);

    assert_actions(actions, expected);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_auto(Scene) scene = scene_new(row->keys);

    scene_add_nodes(&scene, row->nodes ?: "n-2", row->flags, row->ledger, row->cloud, row->reason);
    if (row->nodes && !scene.listing && !scene.nodes->len)
        g_ptr_array_add(scene.nodes, g_strdup(row->nodes));
    if (row->fault) {
        scene.launch->fault = row->fault;
        scene.launch->refusal.code = fault_cause_code(row->fault);
    }
    if (row->twist)
        row->twist(&scene);
    assert_plan(&scene, row->actions);
}

static void test_pool_row(const void *data)
{
    const PoolRow *row = data;
    const Pool pool = { .name = "pool",
                        .partition = "p",
                        .shape = { .cpus = 4, .memory_mib = 8192 },
                        .max = 5,
                        .scales = TRUE };
    Demand demand = { .id = "7",
                      .partitions = "p",
                      .reason = "Resources",
                      .count = row->jobs,
                      .nodes = 1,
                      .cpus = row->cpus_a_job,
                      .memory_mib = 1 };
    g_autoptr(GPtrArray) pods = g_ptr_array_new(), demands = g_ptr_array_new();
    g_autoptr(GHashTable) none = index_new();
    g_autoptr(Snapshot) slurm = snapshot_new();
    const Scale scale = { .replicas = row->replicas, .nodes = pods, .rival = (char *)row->rival };
    const PoolInput input = { .pool = &pool,
                              .scale = &scale,
                              .slurm = slurm,
                              .usage = none,
                              .demands = demands,
                              .later = slurm,
                              .counted = none,
                              .history = { -1, none },
                              .now_ms = NOW };

    g_ptr_array_add(demands, &demand);

    g_autoptr(Sizing) sizing = sizing_make(&input);
    g_autoptr(GPtrArray) actions = actions_new();

    sizing_add_actions(&input, sizing, actions);
    assert_actions(actions, row->actions);
    g_assert_cmpint(sizing->replicas, ==, row->wanted);
}

/* Each job has waited for an hour, and has our mark unless it has a QOS. Two nodes of 4 CPUs are
 * off. */
typedef struct {
    const char *name;
    Demand demand;
    const char *actions, *jobs;
} OverflowRow;

static const OverflowRow overflow_rows[] = {
    { "job-goes", { .count = 1, .cpus = 1 }, "overflow:overflow", "7" },
    { "array-fills-the-room",
      { .count = 50, .cpus = 2, .task_ids = "1,5-99:2", .array_id = "6" },
      "overflow:overflow",
      "6_[1,5,7,9]" },
    { "memory-takes-room-too",
      { .count = 9, .cpus = 1, .memory_a_node_mib = 1000, .task_ids = "1-9", .array_id = "6" },
      "overflow:overflow",
      "6_[1,2]" },
    { "qos-consents", { .count = 1, .cpus = 1, .qos = "Rush" }, "overflow:overflow", "7" },
    { "other-qos-does-not", { .count = 1, .cpus = 1, .qos = "normal" }, "no-op:no-overflow" },
    { "too-large", { .count = 1, .cpus = 5, .cpus_a_node = 5 }, "no-op:no-overflow" },
    { "wider-than-the-room", { .count = 1, .cpus = 12 }, "no-op:no-overflow" },
    { "lacks-a-feature", { .count = 1, .cpus = 1, .features = "ib" }, "no-op:no-overflow" },
    { "about-to-start",
      { .count = 1, .cpus = 1, .start_ms = NOW + MINUTE_MS },
      "no-op:no-overflow" },
};

static void test_overflow_row(const void *data)
{
    const OverflowRow *row = data;
    g_auto(Scene) scene = scene_new("shape: {cpus: 4, memory: 1000MiB},");
    g_autoptr(GPtrArray) demands = g_ptr_array_new(), actions = actions_new();
    Demand demand = row->demand;

    demand.id = "7";
    demand.nodes = 1;
    demand.partitions = "batch";
    demand.reason = "Resources";
    demand.comment = demand.qos ? NULL : OVERFLOW_MARK;
    demand.eligible_ms = NOW - HOUR_MS;
    g_ptr_array_add(demands, &demand);
    scene_add_nodes(&scene, "n-[1-2]", OFF, NO_LAUNCH, UNLISTED, NULL);

    const View view = scene_view(&scene, NULL);

    overflow_plan(&view, demands, TRUE, actions);
    assert_actions(actions, row->actions);
    g_assert_cmpstr(((const Action *)actions->pdata[0])->overflow.jobs, ==, row->jobs);
}

/* The account "spent" has no budget left, and the job is pending in our partition. The ledger has
 * `before` for the job, and must then have `after`. */
typedef struct {
    const char *name, *account, *excluded, *comment, *before;
    const char *actions, *wanted, *after;
} AccountRow;

#define ALL "n-[1-200]"
#define SAYS_SPENT REASON_PREFIX "the account has spent this month's budget for cloud nodes: x"
#define EXCLUDES "exclude-nodes:account-spent"
#define ALLOWS "allow-nodes:account-has-budget"

static const AccountRow account_rows[] = {
    { "is-kept-off", "spent", "", NULL, NULL, EXCLUDES, ALL, "" },
    { "keeps-its-own", "spent", "a[1-2],n-1", NULL, NULL, EXCLUDES, "a[1-2],n-1," ALL, "n-1" },
    { "only-once", "spent", ALL, SAYS_SPENT, "n-1", "", NULL, "n-1" },
    { "site-comment-is-enough", "spent", ALL, "theirs", "", "", NULL, "" },
    { "its-user-excluded-all", "spent", ALL, NULL, NULL, "" },
    { "follows-an-edit", "spent", "n-[1-5]", SAYS_SPENT, "", EXCLUDES, "n-[1-5]," ALL, "" },
    { "no-account-has-the-default", NULL, "", NULL, NULL, EXCLUDES, ALL, "" },
    { "other-goes-on", "rich", ALL, NULL, NULL, "" },
    { "gets-its-own-back", "rich", "a[1-2]," ALL, SAYS_SPENT, "n-1", ALLOWS, "a[1-2],n-1", "n-1" },
    { "gets-all-back", "rich", ALL, "theirs", "", ALLOWS, "", "" },
    { "even-if-the-ledger-lacks-it", "rich", "a," ALL, SAYS_SPENT, NULL, ALLOWS, "a", "" },
    { "is-then-forgotten", "rich", "a,n-1", NULL, "n-1", "" },
};

static void test_account_row(const void *data)
{
    const AccountRow *row = data;
    g_auto(Scene) scene = scene_new(NULL);
    g_autoptr(GHashTable) spend = amounts_new(), before = index_new();
    g_autoptr(GPtrArray) actions = actions_new();
    Job *job = jobs_add(scene.jobs, "7", "", NULL);

    amounts_add(spend, "spent", 5);
    amounts_add(spend, "rich", 5);
    amounts_add(spend, NO_ACCOUNT, 5);
    job->state = g_strdup("PENDING");
    job->partition = g_strdup("batch,p");
    job->account = g_strdup(row->account);
    job->excluded_nodes = g_strdup(row->excluded);
    job->comment = g_strdup(row->comment);
    if (row->before)
        index_put(before, "7", row->before);

    g_autoptr(GHashTable) after =
        accounts_plan(scene.config, &(AccountsView){ spend, scene.jobs, before }, actions);

    g_assert_cmpstr(g_hash_table_lookup(after, "7"), ==, row->after);
    assert_actions(actions, row->actions);
    EACH (const Action, action, actions)
        g_assert_cmpstr(action->exclusion.nodes, ==, row->wanted);
}

/* Job 7 was running since NOW and waited for its Prolog, and its node lacked it. Slurm now shows
 * this. */
typedef struct {
    const char *name, *id, *state, *reason;
    gint64 start_ms, restarts;
    const char *actions;
} UnstartedRow;

static const UnstartedRow unstarted_rows[] = {
    { "is-requeued", "7", "RUNNING", "Prolog", NOW, 0, "requeue:job-not-started" },
    { "is-forgotten", "8", "RUNNING", "Prolog", NOW, 0, "" },
    { "has-ended", "7", "COMPLETED", "Prolog", NOW, 0, "" },
    { "is-past-its-prolog", "7", "RUNNING", "None", NOW, 0, "" },
    { "started-later", "7", "RUNNING", "Prolog", NOW + SECOND_MS, 0, "" },
    { "was-requeued", "7", "RUNNING", "Prolog", NOW, 1, "" },
};

static void test_unstarted_row(const void *data)
{
    const UnstartedRow *row = data;
    const Job suspect = { .id = "7", .state = "RUNNING", .reason = "Prolog", .start_ms = NOW };
    g_autoptr(Jobs) later = jobs_new();
    Job *job = jobs_add(later, row->id, "", NULL);

    job->state = g_strdup(row->state);
    job->reason = g_strdup(row->reason);
    job->start_ms = row->start_ms;
    job->restarts = row->restarts;

    g_autoptr(GPtrArray) actions = unstarted_plan(&suspect, later);

    assert_actions(actions, row->actions);
}

static void test_every_cause_has_a_row(void)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        g_string_append_printf(all, "%s ", rows[i].actions);
    for (guint i = 0; i < G_N_ELEMENTS(pool_rows); i++)
        g_string_append_printf(all, "%s ", pool_rows[i].actions);
    for (guint i = 0; i < G_N_ELEMENTS(overflow_rows); i++)
        g_string_append_printf(all, "%s ", overflow_rows[i].actions);
    for (guint i = 0; i < G_N_ELEMENTS(account_rows); i++)
        g_string_append_printf(all, "%s ", account_rows[i].actions);
    for (guint i = 0; i < G_N_ELEMENTS(unstarted_rows); i++)
        g_string_append_printf(all, "%s ", unstarted_rows[i].actions);
    for (CauseCode code = CAUSE_NONE + 1; code < CAUSE_CODES; code++) {
        g_autofree char *wanted = g_strdup_printf(":%s ", cause_info(code)->id);

        if (!strstr(all->str, wanted))
            g_error("no row has the cause \"%s\"", cause_info(code)->id);
    }
}

static void test_a_requeued_job_waits_for_the_next_second(void)
{
    Job job = { .state = "PENDING",
                .comment = REASON_PREFIX "preempted",
                .restarts = 1,
                .submit_ms = NOW,
                .eligible_ms = NOW + 121 * SECOND_MS };
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    g_assert_cmpint(requeue_delay_ms(CAUSE_PREEMPTED, &job), ==, SECOND_MS);
    g_assert_cmpint(requeue_delay_ms(CAUSE_OVER_QUOTA, &job), ==, SECOND_MS);

    g_ptr_array_add(all, &job);
    g_autoptr(GPtrArray) by_slurm = requeue_delayed_jobs(&(Jobs){ .all = all }, NOW);
    job.eligible_ms = NOW + SECOND_MS;
    g_autoptr(GPtrArray) by_us = requeue_delayed_jobs(&(Jobs){ .all = all }, NOW);

    g_assert_cmpuint(by_slurm->len, ==, 1);
    g_assert_cmpuint(by_us->len, ==, 0);
}

static void test_loss_keeps_a_drain_reason(void)
{
    g_auto(Scene) scene = scene_new(NULL);

    scene_add_nodes(&scene, "n-2", NODE_BUSY | NODE_DRAIN, REGISTERED, STOPPED, "mine");

    g_autoptr(GPtrArray) actions = plan(&scene);

    g_assert_cmpstr(((const Action *)actions->pdata[0])->kept_reason, ==, "mine");
}

static void test_teardown_keeps_a_drain_reason(void)
{
    g_auto(Scene) scene = scene_new(NULL);

    scene_add_nodes(&scene, "n-2", NODE_IDLE | NODE_DRAIN, REGISTERED, RUNNING, "mine");
    teardown(&scene);

    g_autoptr(GPtrArray) actions = plan(&scene);
    const Action *action = actions->pdata[0];

    assert_actions(actions, "fail-node:teardown");
    g_assert_cmpstr(action->kept_reason, ==, "mine");
    g_assert_false(action->keeps_power);
}

static void test_power_ups(void)
{
    g_auto(Scene) scene = scene_new(NULL);

    scene_add_nodes(&scene, "n-[2-6]", COMING_UP, NO_LAUNCH, NOT_LISTED, NULL);
    one_job(&scene);

    g_autoptr(GPtrArray) actions = plan(&scene);
    const PowerUp *of_job = ((const Action *)actions->pdata[0])->power_up;
    const PowerUp *of_others = ((const Action *)actions->pdata[4])->power_up;

    g_assert_cmpstr(of_job->members, ==, "n-[2-4]");
    g_assert_cmpint(of_job->size, ==, 3);
    g_assert_cmpint(of_job->deadline_ms, ==, NOW + RESUME_TIMEOUT_MS);
    g_assert_cmpstr(of_others->members, ==, "n-[5-6]");
    g_assert_cmpint(of_others->size, ==, 1);
}

static void test_lookup_waits_out_the_lag(void)
{
    g_auto(Scene) scene = scene_new(NULL);

    scene_add_nodes(&scene, "n-2", COMING_UP, BOOTED, UNLISTED, NULL);

    g_autoptr(GPtrArray) early =
        queries_lookups(scene.config, scene.records, scene.listing, LONG_AGO + 59 * SECOND_MS);
    g_autoptr(GPtrArray) due =
        queries_lookups(scene.config, scene.records, scene.listing, LONG_AGO + 60 * SECOND_MS);

    g_assert_cmpuint(early->len, ==, 0);
    g_assert_cmpuint(due->len, ==, 1);
}

static void test_two_instances_for_one_node(void)
{
    g_auto(Scene) scene = scene_new(NULL);

    set_string(&scene_add_launch(&scene, "n-2", OLD_ORPHAN)->ref, "n-2-c");
    scene_add_nodes(&scene, "n-2", NODE_IDLE, REGISTERED, RUNNING, NULL);
    scene_add_listing(&scene, "n-2", NULL, REPLACED);
    set_string(&scene.instance->address, "10.0.0.2");
    assert_plan(&scene, "");
    index_put(scene.addresses, "n-2", "10.0.0.1");
    assert_plan(&scene, "delete:orphan");
    index_put(scene.addresses, "n-2", "10.0.0.2");
    assert_plan(&scene, "adopt:runs-for-node");
    snapshot_add(scene.slurm, scene.nodes, &(Node){ NODE_BUSY });
    assert_plan(&scene, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_CASES("/plan/", rows, test_row);
    ADD_CASES("/plan/pool/", pool_rows, test_pool_row);
    ADD_CASES("/plan/overflow/", overflow_rows, test_overflow_row);
    ADD_CASES("/plan/account/", account_rows, test_account_row);
    ADD_CASES("/plan/unstarted/", unstarted_rows, test_unstarted_row);
    g_test_add_func("/plan/every-cause-has-a-row", test_every_cause_has_a_row);
    g_test_add_func("/plan/requeued-job-waits", test_a_requeued_job_waits_for_the_next_second);
    g_test_add_func("/plan/loss-keeps-a-drain-reason", test_loss_keeps_a_drain_reason);
    g_test_add_func("/plan/teardown-keeps-a-drain-reason", test_teardown_keeps_a_drain_reason);
    g_test_add_func("/plan/power-ups", test_power_ups);
    g_test_add_func("/plan/two-instances-for-one-node", test_two_instances_for_one_node);
    g_test_add_func("/plan/lookup-waits-out-the-lag", test_lookup_waits_out_the_lag);
    return g_test_run();
}
