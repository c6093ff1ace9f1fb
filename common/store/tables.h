/* tables.h - what the ledger's files share. Private to store/. */
#pragma once
#include "store/db.h"
#include "store/ledger.h"

#define LIVE "state BETWEEN 1 AND 3"
#define TEXT(row, column) ((const char *)sqlite3_column_text(row, column)) /* borrowed */
#define OPEN "state < 5"

/* A machine is billed from its request until it is seen stopped, or its last delete was accepted.
 */
#define BILLED_FROM "CASE WHEN nodeset IS NULL THEN seen_ms ELSE created_ms END"
#define BILLED_TO "coalesce(stopped_ms, CASE state WHEN 5 THEN coalesce(destroyed_ms, gone_ms) END)"

struct Ledger {
    World *world;
    Db *db;
    char *path, *locks;
    gint64 runner;
    Lock *running;
    Tariffs *tariffs; /* of this transaction, once read */
};

/* money.c */
Tariffs *ledger_read_tariffs(Ledger *ledger);
/* Adds a launch that is now gone to its month's spend. */
void ledger_close_account(Ledger *ledger, gint64 launch_serial, const char *present_nodeset,
                          double guess);
/* counters.c */
void ledger_count_boot(Ledger *ledger, gint64 took_ms);

static inline gint64 now_ms(const Ledger *ledger)
{
    return world_now_ms(ledger->world);
}
