#include "base/text.h"
#include "cloud/cloud.h"
#include "plan/plan.h"
#include "support.h"

#define NOW (1000 * HOUR_MS)
#define LONG_AGO (NOW - HOUR_MS)

#define OFF (NODE_IDLE | NODE_POWERED_DOWN)
#define FALLING (NODE_IDLE | NODE_POWERING_DOWN)
#define RISING (NODE_BUSY | NODE_POWERING_UP | NODE_NOT_RESPONDING)
#define FAILED (NODE_DOWN | NODE_POWERED_DOWN)
#define OURS REASON_PREFIX "over quota"

static const char cluster[] =
    "cluster: c\nid: aaaaaaaa\ncontroller: {host: h}\npartitions: {p: {nodesets: n}}\n"
    "clouds: {g: {type: gce, project: p, credentials: {file: /k}, machine: m, image: i}}\n"
    "nodesets: {n: {min: 1, max: 200, offers: {zone: [eu-west-a, eu-west-b]}}}\n";

typedef enum {
    NO_LAUNCH,
    SENDING,   /* and its runner lives */
    ABANDONED, /* unsettled, and its runner is dead */
    REFUSED,
    REFUSED_LAST, /* by the last offer */
    REFUSED_LATE,
    BOOTED,
    OVERDUE, /* booted, and ResumeTimeout is near */
    UNANNOUNCED,
    SERVED,
    RETIRED,
    DELETED,  /* retired, and its delete was accepted just now */
    DOUBTFUL, /* retired with no answer, before its deadline */
    NEW_STRAY,
    OLD_STRAY,
} Ledgered;

typedef enum {
    NOT_LISTED, /* resume and suspend */
    LISTING_FAILED,
    UNLISTED,
    CONFIRMED_GONE,
    RUNNING,
    STOPPED,
    FOREIGN,
    REPLACED, /* its own machine is gone, and another of ours is running */
} Clouded;

static const struct plan_case {
    const char *name;
    unsigned flags;
    Ledgered ledger;
    Clouded cloud;
    const char *actions, *reason, *node;
} cases[] = {
    { "wanted-node-is-launched", RISING, NO_LAUNCH, NOT_LISTED, "launch" },
    { "repeated-power-up-is-rising", RISING | NODE_POWERED_DOWN, BOOTED, NOT_LISTED, "leave" },
    { "repeated-resume-waits", RISING, SENDING, NOT_LISTED, "leave" },
    { "dead-resume-is-finished", RISING, ABANDONED, UNLISTED, "finish" },
    { "refusal-moves-to-next-offer", RISING, REFUSED, NOT_LISTED, "launch" },
    { "last-refusal-gives-back", RISING, REFUSED_LAST, NOT_LISTED, "give-back" },
    { "no-fallback-without-time-to-boot", RISING, REFUSED_LATE, NOT_LISTED, "give-back" },
    { "refused-machine-that-came-is-used", RISING, REFUSED, RUNNING, "note announce" },
    { "address-is-announced", RISING, UNANNOUNCED, NOT_LISTED, "announce" },
    { "booting-node-is-announced-once", RISING, BOOTED, RUNNING, "" },
    { "overdue-node-gets-its-address-again", RISING, OVERDUE, RUNNING, "announce" },
    { "unlisted-overdue-node-gets-no-address", RISING, OVERDUE, UNLISTED, "" },
    { "late-suspend-spares-new-machine", RISING, BOOTED, NOT_LISTED, "leave" },
    { "resume-replaces-served-machine", RISING, SERVED, NOT_LISTED, "launch" },
    { "machine-dead-in-boot", RISING, BOOTED, STOPPED, "give-back" },
    { "resume-for-node-that-is-off", OFF, NO_LAUNCH, NOT_LISTED, "leave" },
    { "registered-node-is-served", NODE_IDLE, BOOTED, RUNNING, "serve" },
    { "suspend-spares-busy-node", NODE_BUSY, SERVED, NOT_LISTED, "leave" },
    { "asked-power-down-waits-for-job", NODE_BUSY | NODE_POWER_DOWN_ASKED, SERVED, RUNNING, "" },
    { "draining-node-keeps-machine", NODE_BUSY | NODE_DRAIN, SERVED, RUNNING, "", "mine" },
    { "suspend-retires", FALLING, SERVED, NOT_LISTED, "clear-address retire" },
    { "timed-out-boot-is-retired", FAILED, BOOTED, NOT_LISTED, "clear-address retire",
      "ResumeTimeout reached" },
    { "failed-listing-is-not-loss", NODE_BUSY, SERVED, LISTING_FAILED, "" },
    { "failed-listing-retires-nothing", OFF, SERVED, LISTING_FAILED, "" },
    { "failed-listing-launches-nothing", RISING, NO_LAUNCH, LISTING_FAILED, "" },
    { "unlisted-is-not-loss", NODE_BUSY, SERVED, UNLISTED, "" },
    { "confirmed-loss-requeues", NODE_BUSY, SERVED, CONFIRMED_GONE, "give-back" },
    { "stopped-machine-requeues", NODE_BUSY, SERVED, STOPPED, "give-back" },
    { "rebooting-node-may-look-stopped", NODE_DOWN | NODE_REBOOTING, SERVED, STOPPED, "" },
    { "node-hidden-from-slurm-keeps-machine", 0, SERVED, RUNNING, "alert" },
    { "unknown-state-is-left", NODE_POWERED_DOWN, SERVED, RUNNING, "" },
    { "delete-is-sent-again", OFF, RETIRED, RUNNING, "destroy" },
    { "fresh-delete-gets-time", OFF, DELETED, RUNNING, "" },
    { "unlisted-is-not-deleted", OFF, DELETED, UNLISTED, "" },
    { "delete-counts-once-seen-gone", OFF, DELETED, CONFIRMED_GONE, "forget" },
    { "unanswered-create-is-watched", OFF, DOUBTFUL, UNLISTED, "" },
    { "late-create-is-reaped", OFF, DOUBTFUL, RUNNING, "destroy" },
    { "unknown-machine-is-only-recorded", OFF, NO_LAUNCH, RUNNING, "record" },
    { "stray-gets-its-grace", OFF, NEW_STRAY, RUNNING, "" },
    { "orphan-goes", OFF, OLD_STRAY, RUNNING, "retire" },
    { "unconfigured-orphan-goes", 0, OLD_STRAY, RUNNING, "retire", .node = "old-1" },
    { "unconfigured-busy-node-is-no-orphan", NODE_BUSY, OLD_STRAY, RUNNING, "", .node = "old-1" },
    { "unconfigured-node-is-never-updated", NODE_BUSY, SERVED, STOPPED, "", .node = "old-1" },
    { "lost-ledger-adopts", NODE_BUSY, NO_LAUNCH, RUNNING, "record adopt" },
    { "restored-ledger-adopts", NODE_BUSY, SERVED, REPLACED, "record adopt" },
    { "other-owner-is-reported", OFF, NO_LAUNCH, FOREIGN, "alert" },
    { "other-owner-is-not-adopted", NODE_BUSY, NO_LAUNCH, FOREIGN, "alert" },
    { "failed-node-returns", FAILED, NO_LAUNCH, UNLISTED, "return", OURS },
    { "administrators-down-stays", FAILED, NO_LAUNCH, UNLISTED, "", "bad disk" },
    { "drain-stays", FAILED | NODE_DRAIN, NO_LAUNCH, UNLISTED, "", "Not responding" },
    { "held-back-node-returns", OFF | NODE_DRAIN, NO_LAUNCH, UNLISTED, "return", OURS },
    { "completing-node-keeps-machine", NODE_IDLE | NODE_COMPLETING | NODE_POWER_DOWN_ASKED, SERVED,
      RUNNING, "" },
    { "small-machine-is-given-back", NODE_IDLE | NODE_DRAIN | NODE_INVALID, BOOTED, RUNNING,
      "give-back", "Low RealMemory" },
    { "invalid-node-keeps-a-drain", NODE_IDLE | NODE_DRAIN | NODE_INVALID, BOOTED, RUNNING, "",
      "mine" },
    { "silent-node-gets-its-address-again", NODE_BUSY | NODE_NOT_RESPONDING, SERVED, RUNNING,
      "announce" },
    { "node-is-freed-once-its-machine-is-gone", FALLING, NO_LAUNCH, UNLISTED, "free" },
    { "freeing-would-undo-a-drain", FALLING | NODE_DRAIN, NO_LAUNCH, UNLISTED, "", "mine" },
    { "retired-machine-that-serves-waits", NODE_BUSY, RETIRED, RUNNING, "power-down" },
    { "old-reason-is-no-state", OFF, NO_LAUNCH, UNLISTED, "", OURS },
    { "dead-slurmd-is-powered-down", NODE_DOWN, SERVED, RUNNING, "power-down", "Not responding" },
    { "min-node-is-started", OFF, NO_LAUNCH, UNLISTED, "power-up", .node = "n-1" },
    { "drained-min-node-stays-off", OFF | NODE_DRAIN, NO_LAUNCH, UNLISTED, "", "mine", "n-1" },
};

#define SILENT (NODE_BUSY | NODE_NOT_RESPONDING)
#define RISING_IDLE (NODE_IDLE | NODE_POWERING_UP)

static const struct plan_case held_cases[] = {
    { "machine-stays", FALLING, SERVED, RUNNING, "hold-back" },
    { "silent-node-gets-its-address-again", SILENT | NODE_DRAIN, SERVED, RUNNING, "announce",
      OURS },
    { "dead-resume-is-finished", RISING_IDLE | NODE_DRAIN, ABANDONED, UNLISTED, "finish", OURS },
};

static const struct plan_case teardown_cases[] = {
    { "silent-node-gets-its-address-again", SILENT | NODE_POWER_DOWN_ASKED, SERVED, RUNNING,
      "announce" },
    { "job-on-a-booting-machine-is-waited-for", RISING, UNANNOUNCED, RUNNING, "announce" },
    { "job-with-no-machine-is-requeued", RISING, REFUSED, UNLISTED, "give-back" },
    { "booting-node-is-first-closed-to-jobs", RISING_IDLE, BOOTED, RUNNING, "hold-back" },
    { "closed-node-is-given-back", RISING_IDLE | NODE_DRAIN, BOOTED, RUNNING, "give-back", OURS },
};

typedef struct {
    Config *config;
    Records *records;
    Survey *survey;
    Snapshot *slurm;
    GPtrArray *nodes;
    gboolean confirmed;
    GHashTable *addresses;
} Scene;

static Scene scene_new(void)
{
    Scene scene = { config_parse("c.yaml", cluster, strlen(cluster), CONFIG_SOURCE, cloud_types,
                                 NULL),
                    records_new(),
                    NULL,
                    snapshot_new(),
                    strings_new(),
                    FALSE,
                    index_new() };

    config_set_identity(scene.config, "aaaaaaaa", "us");
    scene.records->pass_ms = NOW;
    scene.records->watch_ms = LONG_AGO;
    return scene;
}

static void scene_clear(Scene *scene)
{
    g_clear_pointer(&scene->survey, survey_free);
    records_free(scene->records);
    snapshot_free(scene->slurm);
    config_free(scene->config);
    g_ptr_array_unref(scene->nodes);
    g_hash_table_unref(scene->addresses);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static LaunchState state_of(Ledgered kind)
{
    if (kind >= NEW_STRAY)
        return LAUNCH_STRAY;
    if (kind >= RETIRED)
        return LAUNCH_RETIRED;
    if (kind == SERVED)
        return LAUNCH_SERVED;
    return kind >= BOOTED ? LAUNCH_BOOTED : LAUNCH_CLAIMED;
}

static Launch *add_launch(Scene *scene, const char *node, Ledgered kind)
{
    gboolean has_machine = kind >= BOOTED && kind != DOUBTFUL;
    gboolean refused = kind >= REFUSED && kind <= REFUSED_LATE;
    Batch *batch = g_new(Batch, 1);
    Launch *launch = g_new(Launch, 1);

    *batch =
        (Batch){ .id = g_strdup("b"),
                 .cloud = g_strdup("g"),
                 .location = g_strdup("eu-west-a"),
                 .offer_index = kind == REFUSED_LAST,
                 .attended = kind == SENDING,
                 .deadline_ms = NOW + (kind == REFUSED_LATE || kind == OVERDUE ? 1 : 9) * MINUTE_MS,
                 .settled_ms = kind > ABANDONED ? NOW : 0,
                 .doubtful = kind == DOUBTFUL };
    *launch = (Launch){ .node = g_strdup(node),
                        .batch = batch,
                        .state = state_of(kind),
                        .ref = has_machine ? instance_name(node, "b") : NULL,
                        .address = has_machine ? g_strdup("10.0.0.1") : NULL,
                        .announced = kind == BOOTED || kind == OVERDUE || kind == SERVED,
                        .fault = refused ? FAULT_QUOTA : FAULT_NONE,
                        .cause = g_strdup("over quota"),
                        .seen_ms = kind == NEW_STRAY ? NOW : LONG_AGO,
                        .retired_ms = NOW,
                        .destroyed_ms = kind == DELETED ? NOW : 0 };
    g_ptr_array_add(scene->records->batches, batch);
    g_ptr_array_add(scene->records->launches, launch);
    return launch;
}

static void add_sighting(Scene *scene, const char *node, const Launch *launch, Clouded kind)
{
    const char *batch = kind == REPLACED ? "c" : "b";

    if (kind != NOT_LISTED && !scene->survey)
        scene->survey = survey_new();
    if (kind <= LISTING_FAILED)
        return;
    survey_mark_listed(scene->survey, "g", "eu-west-a");
    survey_mark_listed(scene->survey, "g", "eu-west-b");
    if (kind == CONFIRMED_GONE || kind == REPLACED)
        survey_mark_gone(scene->survey, launch);
    if (kind < RUNNING)
        return;

    Instance *instance = g_new(Instance, 1);
    *instance = (Instance){ .ref = instance_name(node, batch),
                            .node = g_strdup(node),
                            .owner = g_strdup(kind == FOREIGN ? "them" : "us"),
                            .batch = g_strdup(batch),
                            .address = g_strdup("10.0.0.1"),
                            .cloud = "g",
                            .location = "eu-west-a",
                            .state = kind == STOPPED ? INSTANCE_STOPPED : INSTANCE_RUNNING };
    survey_add(scene->survey, instance);
}

static void add_node(Scene *scene, const char *name, const struct plan_case *c, gint64 reason_ms)
{
    g_autoptr(GPtrArray) names = hostlist_expand(name, NULL);

    EACH (const char, node, names) {
        add_sighting(scene, node, c->ledger ? add_launch(scene, node, c->ledger) : NULL, c->cloud);
        if (config_nodeset_of(scene->config, node))
            g_ptr_array_add(scene->nodes, g_strdup(node));
    }
    if (c->flags)
        snapshot_add(scene->slurm, names, &(Node){ c->flags, (char *)c->reason, reason_ms });
}

static GPtrArray *plan(const Scene *scene)
{
    return plan_make(&(View){ scene->config, scene->records, scene->survey, scene->slurm,
                              scene->nodes, NOW, scene->confirmed, .called = !scene->survey,
                              .addresses = scene->addresses });
}

static guint count(const Scene *scene, ActionKind kind)
{
    g_autoptr(GPtrArray) actions = plan(scene);
    guint found = 0;

    EACH (const Action, action, actions)
        found += action->kind == kind;
    return found;
}

static void check_actions(const Scene *scene, const struct plan_case *c)
{
    g_autoptr(GPtrArray) actions = plan(scene);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH (const Action, action, actions) {
        array_add(names, action_name(action->kind));
        g_assert_cmpstr(action->reason, >, "");
    }

    g_autofree char *got = text_join(names, " ");
    g_assert_cmpstr(got, ==, c->actions);
}

static void test_case(const void *data)
{
    const struct plan_case *c = data;
    g_auto(Scene) scene = scene_new();

    add_node(&scene, c->node ?: "n-2", c, LONG_AGO);
    check_actions(&scene, c);
}

static void test_held(const void *data)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-2", data, LONG_AGO);
    EACH (Launch, launch, scene.records->launches)
        launch->held_ms = NOW + HOUR_MS;
    check_actions(&scene, data);
}

static void test_teardown(const void *data)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-2", data, LONG_AGO);
    scene.records->mode = MODE_CLOSING;
    check_actions(&scene, data);
}

static void test_cooldown_spares_lost_nodes(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-[2-3]",
             &(struct plan_case){ "", FAILED, NO_LAUNCH, UNLISTED, .reason = OURS }, NOW);
    g_assert_cmpuint(count(&scene, ACT_RETURN), ==, 0);
    add_node(&scene, "n-4",
             &(struct plan_case){ "", FAILED, NO_LAUNCH, UNLISTED,
                                  .reason = REASON_PREFIX "lost its machine: x" },
             NOW);
    g_assert_cmpuint(count(&scene, ACT_RETURN), ==, 1);
}

static void test_loss_keeps_a_drain_reason(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-2",
             &(struct plan_case){ "", NODE_BUSY | NODE_DRAIN, SERVED, STOPPED, .reason = "mine" },
             NOW);

    g_autoptr(GPtrArray) actions = plan(&scene);
    g_assert_cmpstr(((const Action *)actions->pdata[0])->kept_reason, ==, "mine");
}

static void test_mass_vanishing(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-[11-100]", &(struct plan_case){ "", NODE_BUSY, SERVED, RUNNING }, 0);
    add_node(&scene, "n-[101-110]", &(struct plan_case){ "", NODE_BUSY, SERVED, CONFIRMED_GONE },
             0);
    g_assert_cmpuint(count(&scene, ACT_GIVE_BACK), ==, 10);
    add_node(&scene, "n-[111-112]",
             &(struct plan_case){ "", NODE_BUSY | NODE_NOT_RESPONDING, SERVED, CONFIRMED_GONE }, 0);
    add_node(&scene, "n-[113-115]", &(struct plan_case){ "", NODE_BUSY, SERVED, STOPPED }, 0);
    g_assert_cmpuint(count(&scene, ACT_GIVE_BACK), ==, 5);
    g_assert_cmpuint(count(&scene, ACT_ALERT), ==, 10);
}

static void test_orphan_limit(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-[2-6]", &(struct plan_case){ "", OFF, OLD_STRAY, RUNNING }, 0);
    g_assert_cmpuint(count(&scene, ACT_RETIRE), ==, 5);
    scene.records->recent_orphans = 1;
    g_assert_cmpuint(count(&scene, ACT_RETIRE), ==, 0);
    scene.confirmed = TRUE;
    g_assert_cmpuint(count(&scene, ACT_RETIRE), ==, 5);
}

static void test_partial_slurm_makes_no_orphan(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "old-1", &(struct plan_case){ "", 0, OLD_STRAY, RUNNING }, 0);
    add_node(&scene, "n-2", &(struct plan_case){ "", 0, NO_LAUNCH, UNLISTED }, 0);
    g_assert_cmpuint(count(&scene, ACT_RETIRE), ==, 0);
}

static void test_lookup_waits_out_the_lag(void)
{
    g_auto(Scene) scene = scene_new();
    const Launch *launch = add_launch(&scene, "n-2", BOOTED);

    add_sighting(&scene, "n-2", launch, UNLISTED);
    g_autoptr(GPtrArray) early =
        plan_lookups(scene.config, scene.records, scene.survey, LONG_AGO + 59 * SECOND_MS);
    g_autoptr(GPtrArray) due =
        plan_lookups(scene.config, scene.records, scene.survey, LONG_AGO + 60 * SECOND_MS);
    g_assert_true(early->len == 0 && due->len == 1 && due->pdata[0] == launch);
}

static void test_network_cut(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-[2-7]",
             &(struct plan_case){ "", NODE_DOWN, SERVED, RUNNING, .reason = "Not responding" }, 0);
    g_assert_cmpuint(count(&scene, ACT_ALERT), ==, 6);
    scene.confirmed = TRUE;
    g_assert_cmpuint(count(&scene, ACT_POWER_DOWN), ==, 6);
}

static void test_gap_in_the_passes(void)
{
    g_auto(Scene) scene = scene_new();

    add_node(&scene, "n-2", &(struct plan_case){ "", NODE_BUSY, SERVED, CONFIRMED_GONE }, 0);
    add_node(&scene, "n-3", &(struct plan_case){ "", RISING, NO_LAUNCH, UNLISTED }, 0);
    scene.records->pass_ms = NOW - 5 * MINUTE_MS;
    g_assert_cmpuint(count(&scene, ACT_GIVE_BACK) + count(&scene, ACT_LAUNCH), ==, 0);
    g_assert_cmpuint(count(&scene, ACT_WAIT), ==, 2);
    scene.records->watch_ms = NOW - MINUTE_MS;
    scene.records->pass_ms = NOW - 15 * SECOND_MS;
    g_assert_cmpuint(count(&scene, ACT_GIVE_BACK) + count(&scene, ACT_LAUNCH), ==, 2);
}

static void test_probes_grow_apart(void)
{
    g_auto(Scene) scene = scene_new();
    Breaker *breaker = g_new(Breaker, 1);

    *breaker = (Breaker){ g_strdup("n"), 3, 0, NOW - 4 * MINUTE_MS, 0, g_strdup("n-2") };
    g_ptr_array_add(scene.records->breakers, breaker);
    add_node(&scene, "n-[2-5]", &(struct plan_case){ "", OFF, NO_LAUNCH, UNLISTED }, 0);
    g_assert_true(count(&scene, ACT_POWER_UP) == 1 && count(&scene, ACT_HOLD_BACK) == 3);
    add_node(&scene, "n-[6-8]", &(struct plan_case){ "", RISING, NO_LAUNCH, UNLISTED }, 0);
    g_assert_true(count(&scene, ACT_POWER_UP) == 0 && count(&scene, ACT_LAUNCH) == 1);
    breaker->probes = 1;
    g_assert_true(count(&scene, ACT_LAUNCH) == 0 && count(&scene, ACT_GIVE_BACK) == 3);
    breaker->failures = 2;
    g_assert_true(count(&scene, ACT_LAUNCH) == 3 && count(&scene, ACT_HOLD_BACK) == 0);
}

static void test_two_machines_for_one_node(void)
{
    g_auto(Scene) scene = scene_new();
    Launch *stray = add_launch(&scene, "n-2", OLD_STRAY);

    add_node(&scene, "n-2", &(struct plan_case){ "", NODE_IDLE, SERVED, RUNNING }, 0);
    set_string(&stray->ref, "n-2-c");
    add_sighting(&scene, "n-2", NULL, REPLACED);
    set_string(&((Instance *)survey_instances(scene.survey)->pdata[1])->address, "10.0.0.2");
    g_assert_cmpuint(count(&scene, ACT_RETIRE) + count(&scene, ACT_ADOPT), ==, 0);
    index_put(scene.addresses, "n-2", "10.0.0.1");
    g_assert_true(count(&scene, ACT_RETIRE) == 1 && count(&scene, ACT_ADOPT) == 0);
    index_put(scene.addresses, "n-2", "10.0.0.2");
    g_assert_true(count(&scene, ACT_RETIRE) == 0 && count(&scene, ACT_ADOPT) == 1);
    snapshot_add(scene.slurm, scene.nodes, &(Node){ NODE_BUSY });
    g_assert_cmpuint(count(&scene, ACT_RETIRE) + count(&scene, ACT_ADOPT), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_CASES("/plan/", cases, test_case);
    ADD_CASES("/plan/held/", held_cases, test_held);
    ADD_CASES("/plan/teardown/", teardown_cases, test_teardown);
    g_test_add_func("/plan/cooldown-spares-lost-nodes", test_cooldown_spares_lost_nodes);
    g_test_add_func("/plan/loss-keeps-a-drain-reason", test_loss_keeps_a_drain_reason);
    g_test_add_func("/plan/mass-vanishing", test_mass_vanishing);
    g_test_add_func("/plan/network-cut", test_network_cut);
    g_test_add_func("/plan/gap-in-the-passes", test_gap_in_the_passes);
    g_test_add_func("/plan/probes-grow-apart", test_probes_grow_apart);
    g_test_add_func("/plan/two-machines-for-one-node", test_two_machines_for_one_node);
    g_test_add_func("/plan/orphan-limit", test_orphan_limit);
    g_test_add_func("/plan/partial-slurm-makes-no-orphan", test_partial_slurm_makes_no_orphan);
    g_test_add_func("/plan/lookup-waits-out-the-lag", test_lookup_waits_out_the_lag);
    return g_test_run();
}
