#include "base/error.h"

GQuark burst_error_quark(void)
{
    return g_quark_from_static_string("slurmburst-error");
}

gboolean fail_as(GError **error, GQuark domain, int code)
{
    if (error && *error) {
        (*error)->domain = domain;
        (*error)->code = code;
    }
    return FALSE;
}

ExitStatus error_exit_status(const GError *error)
{
    return g_error_matches(error, BURST_ERROR, BURST_ERROR_INPUT) ? EXIT_USAGE : EXIT_FAILED;
}
