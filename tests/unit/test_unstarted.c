#include "plan/unstarted.h"

#define RESTART (1000 * HOUR_MS)

static const struct suspect_case {
    const char *name;
    gint64 start_s, now_s; /* from the restart */
    const char *state, *reason;
    gint64 next_start_s; /* of another running job, or 0 */
    gboolean is_suspect;
} cases[] = {
    { "last-job-is-asked-after", -2, 18, "RUNNING", "None", 0, TRUE },
    { "batch-start-timeout-is-waited-out", -2, 17, "RUNNING", "None", 0, FALSE },
    { "asking-ends", -2, 138, "RUNNING", "None", 0, FALSE },
    { "long-outage-hides-nothing", -7200, 100, "RUNNING", "None", 0, TRUE },
    { "earlier-job-is-left-alone", -63, 30, "RUNNING", "None", -2, FALSE },
    { "job-just-before-the-last-is-asked-after", -62, 30, "RUNNING", "None", -2, TRUE },
    { "job-of-new-slurmctld-is-left-alone", 1, 30, "RUNNING", "None", 0, FALSE },
    { "job-of-new-slurmctld-hides-nothing", -2, 100, "RUNNING", "None", 70, TRUE },
    { "prolog-gets-longer", -2, 117, "RUNNING", "Prolog", 0, FALSE },
    { "prolog-that-never-began-is-asked-after", -2, 118, "RUNNING", "Prolog", 0, TRUE },
    { "booting-job-is-left-alone", -2, 30, "CONFIGURING", "None", -1, FALSE },
    { "suspended-job-is-left-alone", -2, 30, "SUSPENDED", "None", -1, FALSE },
};

static void test_suspect(const void *data)
{
    const struct suspect_case *c = data;
    const Config config = { .interval_ms = 30 * SECOND_MS };
    const Slurmctld slurmctld = { 2605, RESTART, 10 * SECOND_MS };
    Job job = { .state = (char *)c->state,
                .reason = (char *)c->reason,
                .start_ms = RESTART + c->start_s * SECOND_MS };
    Job next = { .state = "RUNNING", .start_ms = RESTART + c->next_start_s * SECOND_MS };
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    g_ptr_array_add(all, &job);
    if (c->next_start_s)
        g_ptr_array_add(all, &next);

    g_autoptr(GPtrArray) suspects = unstarted_suspects(&config, &slurmctld, &(Jobs){ .all = all },
                                                       RESTART + c->now_s * SECOND_MS);

    g_assert_cmpint(g_ptr_array_find(suspects, &job, NULL), ==, c->is_suspect);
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
