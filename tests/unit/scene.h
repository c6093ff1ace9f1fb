/* scene.h - a View for the planner, set up from a few words about each node. */
#pragma once
#include "cloud/cloud.h"
#include "model/boot.h"
#include "plan/plan.h"

#define NOW (1000 * HOUR_MS)
#define LONG_AGO (NOW - HOUR_MS)
#define RESUME_TIMEOUT_MS (10 * MINUTE_MS)

#define OFF (NODE_IDLE | NODE_POWERED_DOWN)
#define GOING_DOWN (NODE_IDLE | NODE_POWERING_DOWN)
#define COMING_UP (NODE_BUSY | NODE_POWERING_UP | NODE_NOT_RESPONDING)
#define COMING_UP_IDLE (NODE_IDLE | NODE_POWERING_UP)
#define SILENT (NODE_BUSY | NODE_NOT_RESPONDING)
#define FAILED (NODE_DOWN | NODE_POWERED_DOWN)
#define OURS REASON_PREFIX "over quota"

typedef enum {
    NO_LAUNCH,
    SENDING,   /* and its owner lives */
    ABANDONED, /* unfinished, and its owner is dead */
    REFUSED,
    REFUSED_LAST, /* by the last offer */
    REFUSED_LATE,
    BOOTED,
    OVERDUE,    /* booted, and ResumeTimeout is near */
    NO_ADDRESS, /* booted, and Slurm has not been told its address */
    REGISTERED,
    ENDED,
    DELETE_SENT,  /* ended, and its delete was accepted just now */
    KEPT_STOPPED, /* ended an hour ago, and seen stopped since */
    UNANSWERED,   /* ended with no answer, before its deadline */
    NEW_ORPHAN,
    OLD_ORPHAN,
} InLedger;

typedef enum {
    NOT_LISTED, /* resume and suspend */
    LISTING_FAILED,
    UNLISTED,
    CONFIRMED_GONE,
    RUNNING,
    STOPPED,
    FOREIGN,
    REPLACED, /* its own instance is gone, and another of ours is running */
} InCloud;

typedef struct {
    Config *config;
    Records *records;
    Listing *listing;
    Snapshot *slurm;
    GPtrArray *nodes;
    GHashTable *addresses, *boots, *boot_times;
    Jobs *jobs;
    GPtrArray *charges, *maintenances;
    Slurmctld slurmctld;
    gboolean confirmed, forced, ledger_fails;

    /* The latest that were added. */
    PowerUp *power_up;
    Launch *launch;
    Instance *instance;
} Scene;

/* `keys` are keys of the node set, each followed by a comma; or NULL for a `min` of 1. Unless they
 * have `offers`, it has 200 nodes and two zones. */
static inline Scene scene_new(const char *keys)
{
    g_autofree char *text = g_strdup_printf(
        "cluster: c\nid: aaaaaaaa\ncontroller: {host: h}\npartitions: {p: {nodesets: n}}\n"
        "timeouts: {resume: 10m}\noverflow: {from: batch, to: p, qos: rush}\n"
        "key: {delivery: push}\nbudget: {accounts: {Rich: 6, default: 5}}\n"
        "clouds: {g: {type: gce, project: p, credentials: {file: /k}, machine: m, image: i}}\n"
        "nodesets: {n: {%s %s}}\n",
        keys ?: "min: 1,",
        keys && strstr(keys, "offers")
            ? ""
            : "max: 200, offers: {zone: [eu-west-a, eu-west-b], price: 1}");
    g_autoptr(GError) error = NULL;
    Scene scene = {
        .config = config_parse("c.yaml", text, strlen(text), CONFIG_SOURCE, cloud_types, &error),
        .records = records_new(),
        .slurm = snapshot_new(),
        .nodes = strings_new(),
        .addresses = index_new(),
        .boots = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)boot_free),
        .boot_times = times_new(),
        .jobs = jobs_new(),
        .charges = charges_new(),
    };

    g_assert_no_error(error);
    config_set_identity(scene.config, "aaaaaaaa", "us");
    scene.records->pass_ms = scene.records->returned_ms = NOW;
    scene.records->watch_ms = LONG_AGO;
    return scene;
}

static inline void scene_clear(Scene *scene)
{
    g_clear_pointer(&scene->listing, listing_free);
    records_free(scene->records);
    snapshot_free(scene->slurm);
    config_free(scene->config);
    jobs_free(scene->jobs);
    g_ptr_array_unref(scene->nodes);
    g_ptr_array_unref(scene->charges);
    g_clear_pointer(&scene->maintenances, g_ptr_array_unref);
    g_hash_table_unref(scene->addresses);
    g_hash_table_unref(scene->boots);
    g_hash_table_unref(scene->boot_times);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static inline const Offer *scene_offer(const Scene *scene, guint index)
{
    return config_nodeset(scene->config, "n")->offers->pdata[index];
}

static inline LaunchState state_of(InLedger kind)
{
    if (kind >= NEW_ORPHAN)
        return LAUNCH_ORPHAN;
    if (kind >= ENDED)
        return LAUNCH_DELETING;
    if (kind == REGISTERED)
        return LAUNCH_REGISTERED;
    return kind >= BOOTED ? LAUNCH_BOOTED : LAUNCH_CLAIMED;
}

static inline Batch *scene_add_batch(Scene *scene, InLedger kind)
{
    gint64 left_ms = kind == REFUSED_LATE || kind == OVERDUE ? MINUTE_MS : 9 * MINUTE_MS;
    const Offer *offer = scene_offer(scene, kind == REFUSED_LAST);
    Batch *batch = g_new(Batch, 1);

    scene->power_up = power_up_new(NOW + left_ms - RESUME_TIMEOUT_MS, RESUME_TIMEOUT_MS);
    *batch = (Batch){
        .serial = scene->records->batches->len + 1,
        .id = g_strdup("b"),
        .power_up = scene->power_up,
        .cloud = g_strdup("g"),
        .location = g_strdup("eu-west-a"),
        .nodeset = g_strdup("n"),
        .offer = g_strdup(offer->label),
        .created_ms = NOW - MINUTE_MS,
        .offer_index = kind == REFUSED_LAST,
        .digest = g_strdup(offer->digest),
        .zone = g_strdup(offer->zone),
        .owner_alive = kind == SENDING,
        .finished_ms = kind > ABANDONED ? NOW : 0,
        .outcome_unknown = kind == UNANSWERED,
    };
    g_ptr_array_add(scene->records->batches, batch);
    return batch;
}

static inline Launch *scene_add_launch(Scene *scene, const char *node, InLedger kind)
{
    Batch *batch = scene_add_batch(scene, kind);
    Launch *launch = scene->launch = g_new(Launch, 1);

    *launch = (Launch){
        .node = g_strdup(node),
        .batch = batch,
        .power_up = power_up_ref(batch->power_up),
        .state = state_of(kind),
        .address_set = kind == BOOTED || kind == OVERDUE || kind == REGISTERED,
        .seen_ms = kind == NEW_ORPHAN ? NOW : LONG_AGO,
        .ended_ms = NOW,
        .delete_sent_ms = kind == DELETE_SENT ? NOW : 0,
    };
    if (kind >= BOOTED && kind != UNANSWERED) {
        launch->ref = instance_name(node, "b");
        launch->address = g_strdup("10.0.0.1");
    }
    if (kind >= REFUSED && kind <= REFUSED_LATE) {
        launch->fault = FAULT_QUOTA;
        launch->refusal = cause_plain(CAUSE_OVER_QUOTA);
    }
    if (kind == KEPT_STOPPED) {
        launch->kept_stopped = TRUE;
        launch->ended_ms = launch->stopped_ms = LONG_AGO;
    }
    g_ptr_array_add(scene->records->launches, launch);
    return launch;
}

static inline void scene_add_listing(Scene *scene, const char *node, const Launch *launch,
                                     InCloud kind)
{
    const char *batch = kind == REPLACED ? "c" : "b";

    if (kind != NOT_LISTED && !scene->listing)
        scene->listing = listing_new();
    if (kind <= LISTING_FAILED)
        return;
    listing_mark_complete(scene->listing, "g", "eu-west-a");
    listing_mark_complete(scene->listing, "g", "eu-west-b");
    if (launch && (kind == CONFIRMED_GONE || kind == REPLACED))
        listing_mark_gone(scene->listing, launch);
    if (kind < RUNNING)
        return;
    scene->instance = g_new(Instance, 1);
    *scene->instance = (Instance){
        .ref = instance_name(node, batch),
        .node = g_strdup(node),
        .owner = g_strdup(kind == FOREIGN ? "them" : "us"),
        .batch = g_strdup(batch),
        .address = g_strdup("10.0.0.1"),
        .cloud = "g",
        .location = "eu-west-a",
        .state = kind == STOPPED ? INSTANCE_STOPPED : INSTANCE_RUNNING,
    };
    listing_add(scene->listing, scene->instance);
}

/* With no `flags`, Slurm does not list the nodes. `reason` may be NULL. */
static inline void scene_add_nodes(Scene *scene, const char *hostlist, unsigned flags,
                                   InLedger ledger, InCloud cloud, const char *reason)
{
    g_autoptr(GPtrArray) names = hostlist_expand(hostlist, NULL);

    EACH (const char, node, names) {
        scene_add_listing(scene, node, ledger ? scene_add_launch(scene, node, ledger) : NULL,
                          cloud);
        if (config_nodeset_of(scene->config, node))
            g_ptr_array_add(scene->nodes, g_strdup(node));
    }
    if (flags)
        snapshot_add(scene->slurm, names, &(Node){ flags, (char *)reason, LONG_AGO });
}

/* `spending` may be NULL. */
static inline View scene_view(const Scene *scene, const Spending *spending)
{
    return (View){
        .pass = scene->listing ? PASS_SYNC : PASS_POWER,
        .config = scene->config,
        .now_ms = NOW,
        .nodes = scene->nodes,
        .confirmed = scene->confirmed,
        .forced = scene->forced,
        .records = scene->records,
        .listing = scene->listing,
        .slurm = scene->slurm,
        .spending = spending,
        .addresses = scene->addresses,
        .boots = scene->boots,
        .jobs = scene->jobs,
        .jobs_at_risk = scene->jobs,
        .boot_times = scene->boot_times,
        .maintenances = scene->maintenances,
        .slurmctld = scene->slurmctld,
    };
}
