/* flight.h - one batch being seen through: freeze its request, send it, wait for the cloud, find
 * the machines, and record for each node its machine or its fault. Any program can pick up at any
 * of those steps. Private to engine/. */
#pragma once
#include "engine/engine.h"

typedef struct {
    Engine *engine;
    const Provider *provider; /* NULL if its cloud is no longer configured */
    Batch *batch;
    GPtrArray *launches;
    Progress progress;
    gboolean doubt;  /* a request may have taken effect unheard */
    GError *trouble; /* the latest call that failed and may yet succeed */
    gint64 pause_ms;
    guint size; /* of its gang, or 1 */
    gboolean has_group;

    GHashTable *accepted; /* node -> its operation or NULL, where each machine takes a call */
    GHashTable *found;    /* node -> Instance */
    guint first_turn;     /* of the next round, where each machine takes a call */
} Flight;

gint64 flight_now_ms(const Flight *flight);
gboolean flight_is_past_last_call(const Flight *flight);
gboolean flight_save(Flight *flight, GError **error);
void flight_log_trouble(const Flight *flight, const GError *trouble);

/* FALSE if this program does not wait, and leaves the batch for the next slurmsync. Yields. */
gboolean flight_wait(Flight *flight);

/* sending.c: sets progress.done, unless the batch is left for later. Yields. */
gboolean flight_await_answer(Flight *flight, GError **error);

/* finding.c: one round of looking. TRUE once `found` is as complete as it will be. Yields. */
gboolean flight_find_machines(Flight *flight);
