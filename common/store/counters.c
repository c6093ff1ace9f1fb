/* counters.c - totals that only grow, for the metrics. */
#include "store/tables.h"

void ledger_count_up(Ledger *ledger, const char *name, const char *labels, gint64 amount)
{
    db_run(ledger->db,
           "INSERT INTO counter VALUES (?1, ?2, ?3) ON CONFLICT (name, labels) DO UPDATE SET value "
           "= value + ?3",
           "ssi", name, labels, amount);
}

void ledger_count_boot(Ledger *ledger, gint64 took_ms)
{
    for (const char *const *bound = (const char *const[]){ "15", "30", "60", "90", "120", "180",
                                                           "300", "600", "+Inf", NULL };
         *bound; bound++)
        ledger_count_up(ledger, "boot_seconds_bucket", *bound,
                        (double)took_ms <= g_ascii_strtod(*bound, NULL) * SECOND_MS);
    ledger_count_up(ledger, "boot_seconds_count", "", 1);
    ledger_count_up(ledger, "boot_seconds_sum", "", (took_ms + SECOND_MS / 2) / SECOND_MS);
}

gboolean ledger_each_counter(Ledger *ledger, CounterFunc take, void *data, GError **error)
{
    db_begin(ledger->db, DB_READ);

    sqlite3_stmt *row = db_query(ledger->db,
                                 "SELECT * FROM (SELECT name, labels, value FROM counter"
                                 " UNION ALL SELECT 'replicas', pool, replicas FROM pool UNION ALL "
                                 "SELECT 'wanted', pool, wanted FROM pool)"
                                 " ORDER BY name, labels = '+Inf', length(labels), labels",
                                 "");

    while (db_next(ledger->db, row))
        take(TEXT(row, 0), TEXT(row, 1), sqlite3_column_int64(row, 2), data);
    return db_commit(ledger->db, error);
}
