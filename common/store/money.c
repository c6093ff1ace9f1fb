/* money.c - prices, and what counts towards a budget. Amounts are stored in millionths. What is
 * gone is summed by month as it goes, so that a budget costs only the machines that exist. */
#include "store/tables.h"

static gint64 millionths(double amount)
{
    return (gint64)(amount * 1e6 + 0.5);
}

Tariffs *ledger_read_tariffs(Ledger *ledger)
{
    Tariffs *tariffs = tariffs_new();
    sqlite3_stmt *row = db_query(
        ledger->db, "SELECT nodeset, digest, since_ms, hourly FROM price ORDER BY since_ms", "");

    while (db_next(ledger->db, row))
        tariffs_add(tariffs, TEXT(row, 0), TEXT(row, 1), sqlite3_column_int64(row, 2),
                    sqlite3_column_double(row, 3) / 1e6);
    return tariffs;
}

static const Tariff *tariff_of(Ledger *ledger, const char *nodeset, const char *digest)
{
    ledger->tariffs = ledger->tariffs ?: ledger_read_tariffs(ledger);
    return tariffs_find(ledger->tariffs, nodeset, digest);
}

void ledger_note_price(Ledger *ledger, const char *nodeset, const char *digest, double hourly)
{
    if (!isnan(hourly) &&
        db_run(ledger->db,
               "REPLACE INTO price SELECT ?1, ?2, ?3, ?4 WHERE ?4 IS NOT (SELECT hourly FROM price"
               " WHERE nodeset = ?1 AND digest = ?2 ORDER BY since_ms DESC LIMIT 1)",
               "ssii", nodeset, digest, now_ms(ledger), millionths(hourly)))
        g_clear_pointer(&ledger->tariffs, tariffs_free);
}

void ledger_close_account(Ledger *ledger, gint64 launch_serial, const char *present_nodeset,
                          double guess)
{
    gint64 month_ms = month_start_ms(now_ms(ledger));
    g_autofree char *nodeset = NULL;
    double cost = NAN;
    sqlite3_stmt *row =
        db_query(ledger->db,
                 "SELECT nodeset, digest, " BILLED_FROM ", " BILLED_TO " FROM launch"
                 " JOIN batch ON batch = batch.serial WHERE launch.serial = ? AND ref IS NOT NULL",
                 "i", launch_serial);

    while (db_next(ledger->db, row)) {
        const Tariff *tariff = tariff_of(ledger, TEXT(row, 0), TEXT(row, 1));
        gint64 from_ms = MAX(sqlite3_column_int64(row, 2), month_ms),
               to_ms = sqlite3_column_int64(row, 3);

        nodeset = g_strdup(TEXT(row, 0) ?: present_nodeset);
        cost = tariff ? tariff_cost(tariff, from_ms, to_ms)
                      : guess * (double)(to_ms - from_ms) / HOUR_MS;
    }
    if (cost > 0)
        db_run(ledger->db,
               "INSERT INTO spent VALUES (?1, ?2, ?3) ON CONFLICT (month_ms, nodeset) DO UPDATE "
               "SET amount = amount + ?3",
               "isi", month_ms, nodeset, millionths(cost));
}

static Charge *add_charge(GPtrArray *charges, sqlite3_stmt *row)
{
    Charge *charge = g_new0(Charge, 1);

    charge->nodeset = db_text(row, 0);
    g_ptr_array_add(charges, charge);
    return charge;
}

/* A launch counts from its claim, unless it was clearly refused, until it is seen stopped or gone.
 */
GPtrArray *ledger_charges(Ledger *ledger)
{
    GPtrArray *charges = charges_new();
    gint64 month_ms = month_start_ms(now_ms(ledger));
    sqlite3_stmt *row = db_query(
        ledger->db,
        "SELECT nodeset, node, digest, count(*), " BILLED_FROM
        " AS began, stopped_ms, ref IS NOT NULL AS made"
        " FROM launch INDEXED BY open_launches JOIN batch ON batch = batch.serial"
        " WHERE " OPEN " AND (made OR doubtful OR NOT fault)"
        " GROUP BY batch, began, stopped_ms, made, CASE WHEN nodeset IS NULL THEN node END",
        "");

    while (db_next(ledger->db, row)) {
        Charge *charge = add_charge(charges, row);
        const Tariff *tariff = tariff_of(ledger, charge->nodeset, TEXT(row, 2));
        gint64 count = sqlite3_column_int64(row, 3),
               from_ms = MAX(sqlite3_column_int64(row, 4), month_ms);
        gint64 stopped_ms = sqlite3_column_int64(row, 5);
        gint64 to_ms =
            sqlite3_column_int(row, 6) ? MAX(stopped_ms ?: now_ms(ledger), from_ms) : from_ms;

        charge->node = db_text(row, 1);
        charge->digest = db_text(row, 2);
        charge->running = stopped_ms ? 0 : count;
        charge->month_ms = count * (to_ms - from_ms);
        charge->month = (double)count * tariff_cost(tariff, from_ms, to_ms);
        charge->hourly = tariff_hourly(tariff, now_ms(ledger));
    }
    row =
        db_query(ledger->db, "SELECT nodeset, amount FROM spent WHERE month_ms = ?", "i", month_ms);
    while (db_next(ledger->db, row))
        add_charge(charges, row)->month = sqlite3_column_double(row, 1) / 1e6;
    return charges;
}

GPtrArray *ledger_read_charges(Ledger *ledger, GError **error)
{
    db_begin(ledger->db, DB_READ);

    g_autoptr(GPtrArray) charges = ledger_charges(ledger);

    return ledger_commit(ledger, error) ? g_steal_pointer(&charges) : NULL;
}
