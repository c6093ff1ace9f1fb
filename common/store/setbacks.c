/* setbacks.c - what the ledger remembers of failed boots and refusals, and what ends that. */
#include "store/tables.h"

#define REST_MEMORY_MS (24 * HOUR_MS)

/* TRUE the first time for each batch. */
static gboolean judge(Ledger *ledger, const Batch *batch)
{
    return db_run(ledger->db, "UPDATE batch SET judged = 1 WHERE serial = ? AND NOT judged", "i",
                  batch->serial);
}

void ledger_note_served(Ledger *ledger, const Launch *launch)
{
    if (!db_run(ledger->db,
                "UPDATE launch SET state = ?, served_ms = ? WHERE serial = ? AND state = ?", "niin",
                LAUNCH_SERVED, now_ms(ledger), launch->serial, LAUNCH_BOOTED))
        return;
    if (launch->batch->nodeset)
        ledger_count_boot(ledger, now_ms(ledger) - launch->batch->created_ms);
    judge(ledger, launch->batch);
    db_run(ledger->db, "DELETE FROM breaker WHERE nodeset = ?", "s", launch->batch->nodeset);
}

void ledger_note_failed_boot(Ledger *ledger, const Launch *launch, const char *cause)
{
    const char *nodeset = launch->batch->nodeset;

    if (!nodeset || !judge(ledger, launch->batch))
        return;
    db_run(ledger->db, "INSERT OR IGNORE INTO breaker (nodeset) VALUES (?)", "s", nodeset);
    db_run(ledger->db,
           "UPDATE breaker SET failures = failures + 1, failed_ms = ?, node = ?, cause = ? WHERE "
           "nodeset = ?",
           "isss", now_ms(ledger), launch->node, cause, nodeset);
}

gboolean ledger_claim_probe(Ledger *ledger, const Breaker *breaker)
{
    return db_run(
        ledger->db,
        "UPDATE breaker SET probes = probes + 1, probed_ms = ? WHERE nodeset = ? AND probes = ?",
        "isi", now_ms(ledger), breaker->nodeset, breaker->probes);
}

/* A batch that was sent before the last refusal was heard only repeats it, and is no new strike. */
void ledger_note_refusal(Ledger *ledger, const Batch *batch, const char *scope, gint64 size,
                         const char *cause)
{
    db_run(ledger->db, "DELETE FROM rest WHERE since_ms < ?", "i", now_ms(ledger) - REST_MEMORY_MS);
    db_run(ledger->db, "INSERT OR IGNORE INTO rest (scope, size) VALUES (?, ?)", "si", scope, size);
    db_run(ledger->db,
           "UPDATE rest SET strikes = strikes + (since_ms < ?), since_ms = ?, cause = ? WHERE "
           "scope = ? AND size = ?",
           "iissi", batch->created_ms, now_ms(ledger), cause, scope, size);
}

void ledger_note_supply(Ledger *ledger, const Batch *batch, gint64 size)
{
    db_run(ledger->db, "DELETE FROM rest WHERE scope IN (?, ?) AND size <= ? AND since_ms < ?",
           "ssii", batch->digest, batch->quota, size, batch->created_ms);
}

void ledger_reset_breaker(Ledger *ledger, const char *nodeset, const GPtrArray *offers)
{
    db_run(ledger->db, "DELETE FROM breaker WHERE nodeset = ?", "s", nodeset);
    EACH (const Offer, offer, offers)
        db_run(ledger->db, "DELETE FROM rest WHERE scope IN (?, ?)", "ss", offer->digest,
               offer->quota);
}
