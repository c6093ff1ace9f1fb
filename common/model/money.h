/* money.h - prices over time, and what machines have run up. An unknown amount is NAN, never 0. */
#pragma once
#include <math.h>

#include "base/base.h"

/* Each price that each offer has had, by node set and digest: two node sets may pay differently for
 * the same offer. The first price also holds for all earlier time. */
typedef struct Tariffs Tariffs;

Tariffs *tariffs_new(void);
void tariffs_free(Tariffs *tariffs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tariffs, tariffs_free)
/* In order of time. */
void tariffs_add(Tariffs *tariffs, const char *nodeset, const char *digest, gint64 since_ms,
                 double hourly);

/* One offer's prices; NULL if it has had none. Either name may be NULL. */
typedef GArray Tariff;
const Tariff *tariffs_find(const Tariffs *tariffs, const char *nodeset, const char *digest);
double tariff_cost(const Tariff *tariff, gint64 from_ms, gint64 to_ms);
double tariff_hourly(const Tariff *tariff, gint64 at_ms);

/* Months are those of UTC. */
gint64 month_start_ms(gint64 time_ms);

/* Some machines of one node set and one offer that are billed now, or that may yet come. */
typedef struct {
    char *nodeset; /* NULL for one that this ledger did not launch */
    char *node;    /* one of them */
    char *digest;
    gint64 running;
    double hourly;   /* each one's last known price */
    gint64 month_ms; /* their time this month */
    double month;    /* and its cost */
} Charge;

GPtrArray *charges_new(void);
