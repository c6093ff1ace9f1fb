#include "plan/view.h"

/* Other programs write later times than ours while we are reading. */
#define CLOCK_SLACK_MS (2 * MINUTE_MS)
/* Before Slurm 23.11 a reconfigure leaves no trace, so one is assumed this often. */
#define UNSEEN_RECONFIGURE_MS (10 * MINUTE_MS)

gint64 view_age_ms(const View *view, gint64 then_ms)
{
    return then_ms > view->now_ms + CLOCK_SLACK_MS ? G_MAXINT64 : view->now_ms - then_ms;
}

gboolean view_is_held(const View *view, const Launch *launch)
{
    if (!launch || !launch_is_live(launch) || view->records->mode == MODE_TEARDOWN)
        return FALSE;
    return launch->held_ms > view->now_ms;
}

gint64 view_longest_gap_ms(const View *view)
{
    return view->config->listing_lag_ms + view->config->interval_ms;
}

gint64 view_watch_start_ms(const View *view)
{
    const Records *records = view->records;
    gint64 start_ms = view->now_ms;

    if (view_age_ms(view, records->pass_ms) <= view_longest_gap_ms(view))
        start_ms = MIN(records->watch_ms, start_ms);
    /* A ledger that cannot be written has no note of this program's own passes. */
    if (view->first_pass_ms)
        start_ms = MIN(view->first_pass_ms, start_ms);
    return start_ms;
}

gboolean view_sync_is_late(const View *view)
{
    return view->now_ms - view->records->good_ms >
           4 * view->config->interval_ms + view->config->listing_lag_ms;
}

Takeover view_takeover(const View *view)
{
    return takeover_of(&view->slurmctld, &view->records->takeover, view_longest_gap_ms(view));
}

gboolean view_may_have_unscheduled_nodes(const View *view)
{
    gint64 returned_ms = view->records->returned_ms;

    if (view->pass != PASS_SYNC)
        return FALSE;
    if (returned_ms < view_takeover(view).found_ms || returned_ms > view->now_ms + CLOCK_SLACK_MS)
        return TRUE;
    return view->slurmctld.version < 2311 && view->now_ms - returned_ms >= UNSEEN_RECONFIGURE_MS;
}
