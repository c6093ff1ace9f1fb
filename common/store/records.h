/* records.h - reading the ledger into Records. */
#pragma once
#include "model/instance.h"
#include "model/records.h"
#include "store/ledger.h"

/* The launches of `nodes`, or of all nodes if that is NULL. */
Records *ledger_read(Ledger *ledger, const GPtrArray *nodes, GError **error);

/* Brings the mode, the breakers and the backoffs of `records` up to date. */
gboolean ledger_reread_suspensions(Ledger *ledger, Records *records, GError **error);

/* Only the open launches of one batch. */
Records *ledger_read_batch(Ledger *ledger, gint64 serial, GError **error);

/* For each node, the serial of its live launch's batch, or 0 if it has none. Each is a gint64. */
GArray *ledger_read_live_batches(Ledger *ledger, const GPtrArray *nodes, GError **error);

/* The launches of a node's latest power-up, deleted or not, and any other that is not deleted. */
Records *ledger_read_history(Ledger *ledger, const char *node, GError **error);

/* The node that was last launched for a job, or NULL. */
char *ledger_node_of_job(Ledger *ledger, const char *job);

/* Fills in `unused_ms` of each Leftover. */
gboolean ledger_date_leftovers(Ledger *ledger, GPtrArray *leftovers, GError **error);

/* For inside a transaction: the times of slurmsync's passes that Records has. */
void ledger_note_pass(Ledger *ledger, gint64 watch_ms);
void ledger_note_good_pass(Ledger *ledger);
void ledger_note_takeover(Ledger *ledger, const Takeover *takeover);
void ledger_note_returned(Ledger *ledger, gint64 returned_ms);
