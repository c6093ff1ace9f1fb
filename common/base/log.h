/* log.h - one line an event. Lines go to the terminal or journal, and to the log file once it is
 * known. Until then, or if it cannot be written, a program with no terminal uses syslog. */
#pragma once
#include "base/base.h"

#define LOG_DOMAIN "slurmburst"
#define log_debug(...) g_log(LOG_DOMAIN, G_LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) g_log(LOG_DOMAIN, G_LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) g_log(LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, __VA_ARGS__)
#define log_error(...) g_log(LOG_DOMAIN, G_LOG_LEVEL_WARNING, __VA_ARGS__)

typedef struct Log Log;

/* Takes the lines written with the macros above, until it is closed. */
Log *log_open(const char *program, gboolean use_syslog);
void log_close(Log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_close)

void log_set_verbose(Log *log, gboolean verbose);
/* From here on, only warnings and errors go to the terminal; or with `wholly`, nothing. */
void log_set_quiet(Log *log, gboolean wholly);
void log_to_file(Log *log, const char *path);

/* For a program that has detached: whatever a library prints lands in the log file too. */
void log_capture_stderr(Log *log);
