#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

#define MAX_LINE (8 * KIB)

struct Log {
    const char *program;
    guint handler;
    int file;
    gboolean verbose, use_syslog, use_stderr;
    GLogLevelFlags unshown;
};

static const struct level {
    GLogLevelFlags flag;
    const char *label;
    int priority;
} levels[] = {
    { G_LOG_LEVEL_DEBUG, "debug: ", LOG_DEBUG },
    { G_LOG_LEVEL_INFO, "", LOG_INFO },
    { G_LOG_LEVEL_MESSAGE, "warning: ", LOG_WARNING },
    { G_LOG_LEVEL_MASK, "error: ", LOG_ERR },
};

/* A single write to a file opened for appending, so that programs never interleave. */
static gboolean append_line(const Log *log, const char *label, const char *text)
{
    gint64 now_us = g_get_real_time();
    time_t seconds = now_us / G_USEC_PER_SEC;
    struct tm utc;
    char stamp[32] = "";

    if (log->file < 0 || !strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &utc)))
        return FALSE;
    g_autofree char *line =
        g_strdup_printf("%s.%03dZ %s[%d]: %s%s\n", stamp, (int)(now_us / 1000 % 1000), log->program,
                        getpid(), label, text);
    return write(log->file, line, strlen(line)) == (ssize_t)strlen(line);
}

static void take_line(const char *domain, GLogLevelFlags flags, const char *message, void *data)
{
    const Log *log = data;
    const struct level *level = levels;

    (void)domain;
    if ((flags & G_LOG_LEVEL_DEBUG) && !log->verbose)
        return;
    while (!(flags & level->flag))
        level++;

    g_autofree char *text = text_one_line(message, MAX_LINE);
    if (log->use_stderr && !(flags & log->unshown))
        fprintf(stderr, "%s: %s%s\n", log->program, level->label, text);
    if (!append_line(log, level->label, text) && log->use_syslog)
        syslog(level->priority, "%s: %s%s", log->program, level->label, text);
}

Log *log_open(const char *program, gboolean use_syslog)
{
    Log *log = g_new(Log, 1);

    *log = (Log){ .program = program, .file = -1, .use_syslog = use_syslog, .use_stderr = TRUE };
    log->handler = g_log_set_handler(LOG_DOMAIN, G_LOG_LEVEL_MASK, take_line, log);
    openlog(LOG_DOMAIN, LOG_PID, LOG_DAEMON);
    return log;
}

void log_close(Log *log)
{
    g_log_remove_handler(LOG_DOMAIN, log->handler);
    if (log->file >= 0)
        close(log->file);
    closelog();
    g_free(log);
}

void log_set_verbose(Log *log, gboolean verbose)
{
    log->verbose = verbose;
}

void log_set_quiet(Log *log, gboolean wholly)
{
    log->unshown = wholly ? G_LOG_LEVEL_MASK : G_LOG_LEVEL_INFO;
}

void log_to_file(Log *log, const char *path)
{
    if (log->file >= 0)
        return;
    log->file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (log->file < 0)
        log_warning("cannot write %s: %s; run \"slurmburst generate\" to create it for SlurmUser",
                    path, g_strerror(errno));
}

void log_capture_stderr(Log *log)
{
    log->use_stderr = FALSE;
    if (log->file >= 0)
        dup2(log->file, STDERR_FILENO);
}
