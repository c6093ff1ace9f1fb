/* tables.h - what the ledger's files share. Private to store/. */
#pragma once
#include "store/db.h"
#include "store/ledger.h"

#define LIVE "state BETWEEN 1 AND 3"
#define OPEN "state < 5"

struct Ledger {
    World *world;
    Db *db;
    char *path, *locks;
    gint64 runner;
    Lock *running;
};

static inline gint64 now_ms(const Ledger *ledger)
{
    return world_now_ms(ledger->world);
}
