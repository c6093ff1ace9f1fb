/* migrations.h - the ledger's tables, and the way up from each earlier version. Private to store/.
 */
#pragma once
#include "store/db.h"

/* Fails on a version newer than this program's. */
gboolean migrations_apply(Db *db, const char *path, GError **error);
gboolean migrations_are_done(Db *db);
