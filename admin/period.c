#include "period.h"

#include "base/error.h"
#include "base/units.h"

static gboolean resolve(char **text, const char *option, gint64 now_ms, gint64 *time_ms,
                        GError **error)
{
    g_autofree char *day = g_strconcat(*text ?: "", "T00:00:00Z", NULL),
                    *month = g_strconcat(*text ?: "", "-01T00:00:00Z", NULL),
                    *zoned = g_strconcat(*text ?: "", "Z", NULL);
    gint64 span_ms = 0;

    if (*text && duration_parse(*text, &span_ms, NULL))
        *time_ms = MAX(now_ms - span_ms, 0);
    else if (*text && !time_parse(*text, time_ms) && !time_parse(zoned, time_ms) &&
             !time_parse(month, time_ms) && !time_parse(day, time_ms))
        return fail_input(error,
                          "%s \"%s\" is no time; write one such as 2026-03, 2026-03-31, "
                          "2026-03-31T12:00:00Z or 7d",
                          option, *text);

    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(*time_ms / SECOND_MS);

    g_free(*text);
    *text = time ? g_date_time_format(time, "%FT%TZ") : g_strdup("");
    return TRUE;
}

gboolean period_resolve(Period *period, gint64 usual_from_ms, gint64 now_ms, GError **error)
{
    period->from_ms = usual_from_ms;
    period->to_ms = now_ms;
    return resolve(&period->from, "--from", now_ms, &period->from_ms, error) &&
           resolve(&period->to, "--to", now_ms, &period->to_ms, error) &&
           (period->from_ms < period->to_ms ||
            fail_input(error, "the period from %s to %s is empty; give an earlier --from",
                       period->from, period->to));
}

void period_clear(Period *period)
{
    g_free(period->from);
    g_free(period->to);
}
