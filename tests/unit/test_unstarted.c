#include "plan/unstarted.h"

#define RESTART (1000 * HOUR_MS)

static const struct suspect_case {
    const char *name;
    gint64 start_s, now_s; /* from the restart */
    const char *state, *reason;
    gint64 next_start_s; /* of another running job, or 0 */
    gboolean is_suspect;
    enum {
        PLAIN,
        HAS_PROLOG,
        IS_22_05,
        IS_SILENT,
        IS_FOUND_LATE,
        HAS_SPAN
    } twist;
    gint64 time_limit_s; /* or 0 */
} cases[] = {
    { "last-job-is-asked-after", -2, 18, "RUNNING", "None", 0, TRUE },
    { "batch-start-timeout-is-waited-out", -2, 17, "RUNNING", "None", 0, FALSE },
    { "asking-ends", -2, 138, "RUNNING", "None", 0, FALSE },
    { "long-outage-hides-nothing", -7200, 100, "RUNNING", "None", 0, TRUE },
    { "earlier-job-is-left-alone", -63, 30, "RUNNING", "None", -2, FALSE },
    { "job-just-before-the-last-is-asked-after", -62, 30, "RUNNING", "None", -2, TRUE },
    { "job-of-new-slurmctld-is-left-alone", 1, 30, "RUNNING", "None", 0, FALSE },
    { "job-of-new-slurmctld-hides-nothing", -2, 100, "RUNNING", "None", 70, TRUE },
    { "prolog-gets-longer", -2, 297, "RUNNING", "Prolog", 0, FALSE },
    { "prolog-that-never-began-is-asked-after", -2, 298, "RUNNING", "Prolog", 0, TRUE },
    { "prolog-that-slurm-does-not-show-gets-longer", -2, 297, "RUNNING", "None", 0, FALSE,
      HAS_PROLOG },
    { "short-job-is-asked-after-in-time", -2, 58, "RUNNING", "Prolog", 0, TRUE, PLAIN, 120 },
    { "short-job-gives-its-prolog-half", -2, 57, "RUNNING", "Prolog", 0, FALSE, PLAIN, 120 },
    { "long-job-waits-no-longer", -2, 298, "RUNNING", "Prolog", 0, TRUE, PLAIN, 3600 },
    { "short-outage-of-22.05-hides-nothing", -600, 100, "RUNNING", "None", 0, TRUE, IS_22_05 },
    { "step-of-22.05-may-have-given-up", -7200, 100, "RUNNING", "None", 0, FALSE, IS_22_05 },
    { "silent-node-is-not-asked", -2, 18, "RUNNING", "None", 0, FALSE, IS_SILENT },
    { "late-first-pass-still-asks", -2, 600, "RUNNING", "None", 0, TRUE, IS_FOUND_LATE },
    { "later-job-in-the-span-hides-nothing", -280, 0, "RUNNING", "None", -10, TRUE, HAS_SPAN },
    { "job-before-the-span-is-left-alone", -400, 0, "RUNNING", "None", -310, FALSE, HAS_SPAN },
    { "booting-job-is-left-alone", -2, 30, "CONFIGURING", "None", -1, FALSE },
    { "suspended-job-is-left-alone", -2, 30, "SUSPENDED", "None", -1, FALSE },
};

static Job *add_job(Jobs *jobs, const char *state, const char *reason, gint64 start_s)
{
    Job *job = jobs_add(jobs, "7", "site1", NULL);

    job->state = g_strdup(state);
    job->reason = g_strdup(reason);
    job->start_ms = RESTART + start_s * SECOND_MS;
    return job;
}

static void test_suspect(const void *data)
{
    const struct suspect_case *c = data;
    g_autoptr(GPtrArray) nodesets = g_ptr_array_new();
    const Config config = { .interval_ms = 30 * SECOND_MS, .nodesets = nodesets };
    g_autoptr(Jobs) queue = jobs_new();
    const Slurmctld slurmctld = { .version = c->twist == IS_22_05 ? 2205 : 2605,
                                  .batch_start_timeout_ms = 10 * SECOND_MS,
                                  .has_prolog = c->twist == HAS_PROLOG };
    Node node = { .flags = c->twist == IS_SILENT ? NODE_NOT_RESPONDING : NODE_BUSY };
    g_autoptr(GHashTable) nodes = index_new();
    Job *job = add_job(queue, c->state, c->reason, c->start_s);

    if (c->time_limit_s)
        job->end_ms = job->start_ms + c->time_limit_s * SECOND_MS;
    index_put(nodes, "site1", &node);
    if (c->next_start_s)
        add_job(queue, "RUNNING", "None", c->next_start_s);

    const UnstartedView view = {
        .config = &config,
        .slurmctld = &slurmctld,
        .nodes = &(Snapshot){ .by_name = nodes },
        .queue = queue,
        .now_ms = RESTART + c->now_s * SECOND_MS,
        .takeover = { .earliest_ms = RESTART - (c->twist == HAS_SPAN ? 5 * MINUTE_MS : 0),
                      .latest_ms = RESTART,
                      .found_ms = RESTART + (c->twist == IS_FOUND_LATE ? 10 * MINUTE_MS : 0) },
    };
    g_autoptr(GPtrArray) suspects = unstarted_suspects(&view);

    g_assert_cmpint(g_ptr_array_find(suspects, job, NULL), ==, c->is_suspect);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/unstarted/", cases[i].name, NULL);

        g_test_add_data_func(path, &cases[i], test_suspect);
    }
    return g_test_run();
}
