/* timeline.h - a node's latest power-up, from the ledger, as why and try tell it. */
#pragma once
#include "admin.h"

typedef struct {
    gint64 at_ms;
    char *text;
    gboolean is_setback;
} Event;

/* In order of time. `history` is from ledger_read_history(). */
GPtrArray *timeline_of(const Records *history);

/* The next step that goes with a cause, as a sentence to show; NULL if it needs none. */
char *timeline_fix(const char *cause);

char *timeline_console_path(const Config *config, const char *node);
