#include "model/takeover.h"

#define NOW (1000 * HOUR_MS)
#define GAP_MS (75 * SECOND_MS)
#define AGO(seconds) (NOW - (seconds)*SECOND_MS)
#define DAY_AGO AGO(86400)

/* The last pass saw a slurmctld that had been in charge for a day. */
#define SEEN(rank, seconds)                                      \
    {                                                            \
        DAY_AGO, (rank), DAY_AGO, DAY_AGO, DAY_AGO, AGO(seconds) \
    }

static const struct takeover_case {
    const char *name;
    Takeover known;
    gint64 started_ms;
    enum {
        ALONE,
        PRIMARY,
        BACKUP
    } role;
    gint64 earliest_ms, latest_ms, found_ms;
} cases[] = {
    { "nothing-has-changed", SEEN(0, 15), DAY_AGO, ALONE, DAY_AGO, DAY_AGO, DAY_AGO },
    { "first-pass", { 0 }, AGO(500), ALONE, AGO(500), AGO(500), NOW },
    { "restart", SEEN(0, 15), AGO(5), ALONE, AGO(15), AGO(5), NOW },
    { "restart-with-no-timer", SEEN(0, 9000), AGO(500), ALONE, AGO(2300), AGO(500), NOW },
    { "second-restart",
      { AGO(180), 0, AGO(190), AGO(180), AGO(175), AGO(15) },
      AGO(5),
      ALONE,
      AGO(190),
      AGO(5),
      NOW },
    { "backup-that-started-with-the-primary", SEEN(0, 130), DAY_AGO, BACKUP, AGO(130), NOW, NOW },
    { "backup-within-one-interval", SEEN(0, 15), DAY_AGO, BACKUP, AGO(15), NOW, NOW },
    { "backup-stays-in-charge", SEEN(1, 15), DAY_AGO, BACKUP, DAY_AGO, DAY_AGO, DAY_AGO },
    { "backup-may-have-stepped-down", SEEN(1, 130), DAY_AGO, BACKUP, AGO(130), NOW, NOW },
    { "primary-returns", SEEN(1, 15), AGO(10), PRIMARY, AGO(15), NOW, NOW },
    { "primary-cannot-have-stepped-down", SEEN(0, 130), DAY_AGO, PRIMARY, DAY_AGO, DAY_AGO,
      DAY_AGO },
    { "clock-was-set-back", SEEN(0, -3600), DAY_AGO, ALONE, DAY_AGO, DAY_AGO, NOW },
};

static void test_takeover(const void *data)
{
    const struct takeover_case *c = data;
    const Slurmctld slurmctld = { .started_ms = c->started_ms,
                                  .read_ms = NOW,
                                  .has_backup = c->role != ALONE,
                                  .rank = c->role == BACKUP };
    const Takeover takeover = takeover_of(&slurmctld, &c->known, GAP_MS);

    g_assert_cmpint(takeover.earliest_ms, ==, c->earliest_ms);
    g_assert_cmpint(takeover.latest_ms, ==, c->latest_ms);
    g_assert_cmpint(takeover.found_ms, ==, c->found_ms);
    g_assert_cmpint(takeover.seen_ms, ==, NOW);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/takeover/", cases[i].name, NULL);

        g_test_add_data_func(path, &cases[i], test_takeover);
    }
    return g_test_run();
}
