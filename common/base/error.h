/* error.h - failures of our own, and the exit status that each leads to. */
#pragma once
#include "base/base.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
} ExitStatus;

#define BURST_ERROR (burst_error_quark())
GQuark burst_error_quark(void);

typedef enum {
    BURST_ERROR_FAILED,
    BURST_ERROR_INPUT, /* wrong usage or configuration: trying again cannot help */
} BurstError;

/* Each sets `error` and gives FALSE. They are macros so that static analysis can see that. */
#define fail_with(error, ...) (g_set_error((error), __VA_ARGS__), failed())
#define fail(error, ...) fail_with((error), BURST_ERROR, BURST_ERROR_FAILED, __VA_ARGS__)
#define fail_input(error, ...) fail_with((error), BURST_ERROR, BURST_ERROR_INPUT, __VA_ARGS__)

static inline gboolean failed(void)
{
    return FALSE;
}

/* Puts context in front of an error that is already set, and returns FALSE. */
#define fail_in(error, ...) (g_prefix_error((error), __VA_ARGS__), failed())

/* Files an error that is already set under another kind, and returns FALSE. */
gboolean fail_as(GError **error, GQuark domain, int code);

ExitStatus error_exit_status(const GError *error);
