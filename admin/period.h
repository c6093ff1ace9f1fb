/* period.h - the --from and --to of cost and report, in UTC as a cloud's bill is. */
#pragma once
#include "base/base.h"

#define LEFT_OUT                                                                                \
    "Estimated from hourly prices. Disks, addresses, traffic, licences, discounts and tax are " \
    "left out."

typedef struct {
    char *from, *to; /* as given, or NULL */
    gint64 from_ms, to_ms;
} Period;

#define PERIOD_OPTIONS(period)                                      \
    OPTION_TEXT("from", &(period)->from, "WHEN",                    \
                "A date, a time, or a span such as 7d before now"), \
        OPTION_TEXT("to", &(period)->to, "WHEN", "The same, and not included (now)")

/* Afterwards `from` and `to` are both times. */
gboolean period_resolve(Period *period, gint64 usual_from_ms, gint64 now_ms, GError **error);
void period_clear(Period *period);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Period, period_clear)
