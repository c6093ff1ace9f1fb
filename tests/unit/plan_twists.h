/* plan_twists.h - what a row of plan_rows.h may change after its scene is set. */
#pragma once
#include "scene.h"

static void held(Scene *scene)
{
    scene->launch->held_ms = NOW + HOUR_MS;
}

static void paused(Scene *scene)
{
    scene->records->mode = MODE_PAUSED;
}

static void teardown(Scene *scene)
{
    scene->records->mode = MODE_TEARDOWN;
}

static void forced_teardown(Scene *scene)
{
    teardown(scene);
    scene->forced = TRUE;
}

static void confirmed(Scene *scene)
{
    scene->confirmed = TRUE;
}

static void ledger_fails(Scene *scene)
{
    scene->ledger_fails = TRUE;
}

static void after_a_gap(Scene *scene)
{
    scene->records->pass_ms = NOW - 5 * MINUTE_MS;
    EACH (Batch, batch, scene->records->batches)
        batch->created_ms = NOW - HOUR_MS;
}

static void a_minute_after_a_gap(Scene *scene)
{
    scene->records->watch_ms = NOW - MINUTE_MS;
    scene->records->pass_ms = NOW - 15 * SECOND_MS;
}

static void reason_is_new(Scene *scene)
{
    EACH (Node, node, scene->slurm->states)
        node->reason_ms = NOW;
}

static void one_recent_orphan(Scene *scene)
{
    scene->records->recent_orphans = 1;
}

static void slurm_lacks_another_node(Scene *scene)
{
    scene_add_nodes(scene, "n-3", 0, NO_LAUNCH, UNLISTED, NULL);
}

static void among_ninety_healthy(Scene *scene)
{
    scene_add_nodes(scene, "n-[101-190]", NODE_BUSY, REGISTERED, RUNNING, NULL);
}

static void removed(Scene *scene)
{
    ((NodeSet *)scene->config->nodesets->pdata[0])->retiring = TRUE;
}

static void with_dns(Scene *scene)
{
    scene->config->uses_dns = TRUE;
}

static void with_push(Scene *scene)
{
    scene->launch->batch->host_key = g_strdup("ssh-ed25519 AAAA");
}

static void push_failed(Scene *scene)
{
    scene->launch->join_error = g_strdup("wrong munge key");
}

static void hook_failed(Scene *scene)
{
    g_hash_table_insert(
        scene->boots, scene->launch,
        boot_parse("slurmburst: run_hook\nslurmburst: run_hook failed: it gave 3\n"));
}

static void gpu_failed(Scene *scene)
{
    g_hash_table_insert(
        scene->boots, scene->launch,
        boot_parse("slurmburst: check_gpus\nslurmburst: check_gpus failed: it has 7 of 8\n"));
}

static void mount_failed(Scene *scene)
{
    g_hash_table_insert(
        scene->boots, scene->launch,
        boot_parse("slurmburst: mount_storage\nslurmburst: mount_storage failed: no /home\n"));
}

static void preempted(Scene *scene)
{
    scene->instance->preempted = TRUE;
}

static void unhealthy(Scene *scene)
{
    scene->instance->health_issue = g_strdup("maintenance is due");
}

static void outdated(Scene *scene)
{
    EACH (Batch, batch, scene->records->batches)
        set_string(&batch->digest, "another");
}

static void ended_long_ago(Scene *scene)
{
    scene->launch->ended_ms = LONG_AGO;
}

static void answered(Scene *scene)
{
    scene->launch->batch->outcome_unknown = FALSE;
}

static void stopped_for_a_week(Scene *scene)
{
    scene->launch->stopped_ms = NOW - 7 * (24 * HOUR_MS);
}

static void not_yet_seen_stopped(Scene *scene)
{
    scene->launch->stopped_ms = 0;
}

static void idle_for_long(Scene *scene)
{
    EACH (Launch, launch, scene->records->launches)
        launch->idle_ms = LONG_AGO;
}

static void leftover_disk(Scene *scene)
{
    leftover_add(listing_leftovers(scene->listing), "disk", "n-2", "b")->unused_ms = LONG_AGO;
}

static void add_breaker(Scene *scene, gint64 failures, gint64 probes)
{
    Breaker *breaker = g_new(Breaker, 1);

    *breaker = (Breaker){ .nodeset = g_strdup("n"),
                          .failures = failures,
                          .probes = probes,
                          .failed_ms = NOW - 4 * MINUTE_MS,
                          .node = g_strdup("n-2") };
    g_ptr_array_add(scene->records->breakers, breaker);
}

static void probe_is_due(Scene *scene)
{
    add_breaker(scene, 3, 0);
}

static void second_probe_is_not_due(Scene *scene)
{
    add_breaker(scene, 3, 1);
}

static void two_failed_boots(Scene *scene)
{
    add_breaker(scene, 2, 0);
}

static void add_backoff(Scene *scene, guint offer, gint64 size)
{
    Backoff *backoff = g_new(Backoff, 1);

    *backoff = (Backoff){ g_strdup(scene_offer(scene, offer)->digest), size, 1, NOW,
                          cause_plain(CAUSE_NO_CAPACITY) };
    g_ptr_array_add(scene->records->backoffs, backoff);
}

static void first_offer_in_backoff(Scene *scene)
{
    add_backoff(scene, 0, 1);
}

static void all_offers_in_backoff(Scene *scene)
{
    add_backoff(scene, 0, 1);
    add_backoff(scene, 1, 1);
}

static void reason_is_new_in_backoff(Scene *scene)
{
    reason_is_new(scene);
    all_offers_in_backoff(scene);
}

static void ten_spent(Scene *scene)
{
    Charge *charge = g_new(Charge, 1);

    *charge = (Charge){ .nodeset = g_strdup("n"), .month = 10 };
    g_ptr_array_add(scene->charges, charge);
}

/* The pass is not over that node. */
static void ten_spent_and_another_going_down(Scene *scene)
{
    g_autoptr(GPtrArray) names = hostlist_expand("n-3", NULL);

    ten_spent(scene);
    snapshot_add(scene->slurm, names, &(Node){ GOING_DOWN });
}

static void one_job(Scene *scene)
{
    jobs_add(scene->jobs, "7", "n-[2-4]", NULL);
}

static void one_job_and_no_room_for_three(Scene *scene)
{
    one_job(scene);
    add_backoff(scene, 0, 3);
    add_backoff(scene, 1, 3);
}

static void one_job_that_has_a_node_in_the_second_zone(Scene *scene)
{
    jobs_add(scene->jobs, "7", "n-[2-5]", NULL);
    scene_add_nodes(scene, "n-5", NODE_BUSY, REGISTERED, NOT_LISTED, NULL);
    set_string(&scene->launch->batch->zone, scene_offer(scene, 1)->zone);
}

/* Puts every launch into one power-up, whose members must come together. */
static void together(Scene *scene)
{
    PowerUp *shared = scene->power_up;

    shared->together = TRUE;
    shared->members = hostlist_compress(scene->nodes);
    shared->size = scene->nodes->len;
    EACH (Launch, launch, scene->records->launches) {
        PowerUp *own = launch->power_up;

        launch->power_up = power_up_ref(shared);
        power_up_unref(own);
    }
}

static void together_with_a_booted_node(Scene *scene)
{
    scene_add_nodes(scene, "n-4", COMING_UP, BOOTED, NOT_LISTED, NULL);
    together(scene);
}

static void together_with_an_unanswered_node(Scene *scene)
{
    scene_add_nodes(scene, "n-4", COMING_UP, SENDING, NOT_LISTED, NULL);
    together(scene);
}

static void together_with_a_node_on_the_next_offer(Scene *scene)
{
    scene_add_nodes(scene, "n-4", COMING_UP, BOOTED, NOT_LISTED, NULL);
    scene->launch->batch->offer_index = 1;
    together(scene);
}

static void srun(Scene *scene)
{
    g_autofree char *nodes = hostlist_compress(scene->nodes);

    jobs_add(scene->jobs, "7", nodes, NULL)->ends_with_node = TRUE;
}

static void srun_in_backoff(Scene *scene)
{
    srun(scene);
    all_offers_in_backoff(scene);
}

static void srun_in_teardown(Scene *scene)
{
    srun(scene);
    teardown(scene);
}

static void srun_with_a_booted_node(Scene *scene)
{
    scene_add_nodes(scene, "n-4", COMING_UP, BOOTED, RUNNING, NULL);
    together(scene);
    srun(scene);
}

static void backoff_from_the_future(Scene *scene)
{
    first_offer_in_backoff(scene);
    ((Backoff *)scene->records->backoffs->pdata[0])->since_ms = NOW + HOUR_MS;
}

static void cloud_is_throttled(Scene *scene)
{
    first_offer_in_backoff(scene);
    set_string(&((Backoff *)scene->records->backoffs->pdata[0])->scope, "g");
}

static void in_one_batch(Scene *scene)
{
    EACH (Batch, batch, scene->records->batches)
        batch->nodes = hostlist_compress(scene->nodes);
}

static void sold_out_after_all(Scene *scene)
{
    fail_cloud(&scene->instance->fault, FAULT_CAPACITY, "sold out");
}

static void slurmd_has_called(Scene *scene)
{
    times_put(scene->boot_times, "n-2", NOW - 10 * SECOND_MS);
}

static void an_earlier_slurmd_has_called(Scene *scene)
{
    times_put(scene->boot_times, "n-2", LONG_AGO);
}

static void redefined(Scene *scene)
{
    removed(scene);
    ((NodeSet *)scene->config->nodesets->pdata[0])->redefined = TRUE;
}

static void restarted(Scene *scene)
{
    scene->slurmctld.started_ms = scene->slurmctld.read_ms = NOW;
    scene->records->returned_ms = NOW - MINUTE_MS;
}

static void restart_is_known(Scene *scene)
{
    restarted(scene);
    scene->records->takeover = (Takeover){ .started_ms = NOW, .found_ms = NOW };
}

static void restarted_in_pause(Scene *scene)
{
    restarted(scene);
    scene->records->mode = MODE_PAUSED;
}

static void returned_long_ago(Scene *scene)
{
    scene->slurmctld.version = 2311;
    scene->records->returned_ms = LONG_AGO;
}

static void returned_long_ago_on_22_05(Scene *scene)
{
    returned_long_ago(scene);
    scene->slurmctld.version = 2205;
}

/* The live launch's request has also made n-2-c, at another address, in a cloud with no token. */
static void add_twin(Scene *scene, const char *node_addr)
{
    static CloudType tokenless;
    CloudConfig *cloud = scene->config->clouds->pdata[0];
    Batch *batch = scene->launch->batch;
    Launch *twin = scene_add_launch(scene, "n-2", NEW_ORPHAN);

    tokenless = *cloud->type;
    tokenless.needs_push = TRUE;
    cloud->type = &tokenless;
    twin->batch = batch;
    set_string(&twin->ref, "n-2-c");
    scene_add_listing(scene, "n-2", NULL, REPLACED);
    set_string(&scene->instance->address, "10.0.0.2");
    index_put(scene->addresses, "n-2", node_addr);
}

static void with_a_twin(Scene *scene)
{
    add_twin(scene, "10.0.0.1");
}

static void served_by_its_twin(Scene *scene)
{
    add_twin(scene, "10.0.0.2");
}

static void unfinished_and_served_by_its_twin(Scene *scene)
{
    scene->launch->batch->finished_ms = 0;
    served_by_its_twin(scene);
}

static void third_gpu_failed(Scene *scene)
{
    gpu_failed(scene);
    scene->launch->batch->attempt = 2;
}

static void add_job(Scene *scene, const char *nodes, gint64 time_limit_ms)
{
    jobs_add(scene->jobs, "7", nodes, NULL)->time_limit_ms = time_limit_ms;
}

static void job_of_an_hour(Scene *scene)
{
    add_job(scene, "n-2", HOUR_MS);
}

static void job_with_no_limit(Scene *scene)
{
    add_job(scene, "n-2", NO_TIME_LIMIT_MS);
}

/* The first offer's block, from and until so many hours from now. */
static void add_block(Scene *scene, gint64 from, gint64 until)
{
    const Reservation block = { from <= 0 && until > 0, NOW + from * HOUR_MS, NOW + until * HOUR_MS,
                                TRUE };

    ((Offer *)scene_offer(scene, 0))->is_prepaid = TRUE;
    records_put_reservation(scene->records, scene_offer(scene, 0)->digest, &block, NOW);
}

static void block_is_to_come(Scene *scene)
{
    add_block(scene, 1, 9);
    job_of_an_hour(scene);
}

static void block_is_over(Scene *scene)
{
    add_block(scene, -9, -1);
}

static void block_has_two_hours(Scene *scene)
{
    add_block(scene, -1, 2);
    job_of_an_hour(scene);
    idle_for_long(scene);
}

static void block_has_one_hour(Scene *scene)
{
    add_block(scene, -1, 1);
    job_of_an_hour(scene);
}

static void job_has_a_node_in_a_block_that_ends(Scene *scene)
{
    add_block(scene, -1, 1);
    add_job(scene, "n-[2-3]", HOUR_MS);
    scene_add_nodes(scene, "n-3", NODE_BUSY, REGISTERED, NOT_LISTED, NULL);
}

static void slurm_has_no_reservation(Scene *scene)
{
    scene->maintenances = g_ptr_array_new_with_free_func((GDestroyNotify)maintenance_free);
    add_block(scene, -1, 2);
}

static void slurm_has_a_reservation(Scene *scene)
{
    Maintenance *maintenance = maintenance_new(MAINTENANCE_OF_BATCH, "b", NOW + HOUR_MS);

    g_ptr_array_add(maintenance->nodes, g_strdup("n-2"));
    scene->maintenances = g_ptr_array_new_with_free_func((GDestroyNotify)maintenance_free);
    g_ptr_array_add(scene->maintenances, maintenance);
}

static void in_queue(Scene *scene)
{
    in_one_batch(scene);
    scene->launch->batch->queue_end_ms = NOW + HOUR_MS;
    scene->launch->jobs = g_strdup("7");
}

static void in_queue_for_too_long(Scene *scene)
{
    in_queue(scene);
    scene->launch->batch->queue_end_ms = NOW;
}

static void ended_in_queue(Scene *scene)
{
    in_queue(scene);
    scene->launch->state = LAUNCH_DELETING;
}

static void and_the_rest_off(Scene *scene)
{
    scene_add_nodes(scene, "n-[1,3-4]", OFF, NO_LAUNCH, scene->listing ? UNLISTED : NOT_LISTED,
                    NULL);
}

static void and_the_rest_busy(Scene *scene)
{
    scene_add_nodes(scene, "n-[1,3-4]", NODE_BUSY, REGISTERED, RUNNING, NULL);
}

static void idle_for_long_and_the_rest_busy(Scene *scene)
{
    idle_for_long(scene);
    and_the_rest_busy(scene);
}
