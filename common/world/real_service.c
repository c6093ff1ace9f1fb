/* real_service.c - processes that outlive us. A record holds the note, the boot's id and the
 * process's own /proc/self/stat, whose pid and start time together are never reused. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "world/real.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

enum {
    STAT_START_TIME = 19, /* counting from the field after the command's name */
    GRACE_MS = 5000,
};

static gboolean append_file(int out, const char *path)
{
    char block[2 * KIB];
    int in = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = in < 0 ? -1 : read(in, block, sizeof block);

    return got > 0 && write(out, block, got) == got;
}

/* Runs between fork and exec, so it makes only system calls. Returns an errno. */
static int record_self(const Service *service, const char *draft, const char *line)
{
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    gboolean recorded = fd >= 0 && write(fd, line, strlen(line)) > 0 && append_file(fd, BOOT_ID) &&
                        append_file(fd, "/proc/self/stat") && link(draft, service->record) == 0;
    int cause = recorded ? 0 : errno;

    unlink(draft);
    return cause;
}

G_GNUC_NORETURN
static void become_service(const Service *service, const char *draft, const char *line, int report)
{
    setsid();
    if (fork() != 0)
        _exit(0);

    int cause = record_self(service, draft, line);
    G_GNUC_UNUSED ssize_t told = write(report, &cause, sizeof cause); /* our parent may be dead */
    if (cause)
        _exit(1);
    process_close_from(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    dup2(open(service->output, O_WRONLY | O_CREAT | O_TRUNC, 0640), STDERR_FILENO);
    signal(SIGPIPE, SIG_DFL);
    poll(NULL, 0, (int)service->delay_ms);
    execve(service->argv[0], (char *const *)service->argv, (char *const *)service->env);
    _exit(127);
}

gboolean real_service_start(World *world, const Service *service, GError **error)
{
    g_autofree char *unique = world_random_id(world, 12);
    g_autofree char *hidden = g_strconcat(".", unique, NULL);
    g_autofree char *draft = path_beside(service->record, hidden);
    g_autofree char *line = g_strconcat(service->note, "\n", NULL);
    int report[2], cause = EAGAIN;

    if (access(service->argv[0], X_OK) < 0 || pipe2(report, O_CLOEXEC) < 0)
        return fail_file(error, "run", service->argv[0]);

    pid_t child = fork();
    if (child == 0)
        become_service(service, draft, line, report[1]);
    close(report[1]);
    if (child > 0 && (waitpid(child, NULL, 0) < 0 || read(report[0], &cause, sizeof cause) < 0))
        cause = errno;
    close(report[0]);
    errno = cause;
    return cause == 0 || cause == EEXIST ||
           fail_file(error, "start a process for", service->record);
}

/* The start time in a /proc/PID/stat line, or NULL if that process has ended. */
static char *start_time_of(const char *stat)
{
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", -1);

    if (g_strv_length(fields) <= STAT_START_TIME || same(fields[0], "Z"))
        return NULL;
    return g_strdup(fields[STAT_START_TIME]);
}

/* The pid that a record names if that very process still lives, else 0. */
static pid_t live_pid(char *const *lines)
{
    if (g_strv_length((char **)lines) < 3)
        return 0;

    pid_t pid = (pid_t)g_ascii_strtoll(lines[2], NULL, 10);
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *boot = file_read(BOOT_ID, KIB, NULL, NULL);
    g_autofree char *stat = file_read(path, 4 * KIB, NULL, NULL);
    g_autofree char *then = start_time_of(lines[2]);
    g_autofree char *now = start_time_of(stat);

    return pid > 1 && boot && same(g_strchomp(boot), lines[1]) && now && same(then, now) ? pid : 0;
}

/* `lines` is NULL if there is no record. */
static gboolean read_record(const char *record, char ***lines, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read(record, 16 * KIB, NULL, &cause);

    *lines = text ? g_strsplit(text, "\n", 3) : NULL;
    if (text || g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return TRUE;
    return fail(error, "%s", cause->message);
}

gboolean real_service_find(World *world, const char *record, char **note, gboolean *alive,
                           GError **error)
{
    g_auto(GStrv) lines = NULL;

    (void)world;
    if (!read_record(record, &lines, error))
        return FALSE;
    *note = lines ? g_strdup(lines[0]) : NULL;
    *alive = lines && live_pid(lines);
    return TRUE;
}

gboolean real_service_end(World *world, const char *record, GError **error)
{
    g_auto(GStrv) lines = NULL;

    if (!read_record(record, &lines, error))
        return FALSE;
    for (int waited_ms = 0, pid; lines && (pid = live_pid(lines)); waited_ms += 20) {
        if (waited_ms > 2 * GRACE_MS)
            return fail(error, "process %d of %s outlives SIGKILL; see what it waits on", pid,
                        record);
        if (waited_ms % GRACE_MS == 0 && kill(pid, waited_ms ? SIGKILL : SIGTERM) < 0 &&
            errno != ESRCH)
            return fail_file(error, "end the process of", record);
        world_sleep(world, 20);
    }
    return unlink(record) == 0 || errno == ENOENT || fail_file(error, "remove", record);
}
