/* real_command.c - running a command by its argv, and collecting what it prints. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "world/real.h"

#define MAX_OUTPUT (256 * MIB)

static void close_slot(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Returns an errno. `fds` become the reading ends of the child's stdout and stderr. */
static int spawn(const Command *command, int fds[2], pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    int ends[2] = { -1, -1 }, cause = 0;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = 0; i < 2 && !cause && !command->shares_output; i++) {
        int pair[2];

        if (pipe2(pair, O_CLOEXEC) < 0) {
            cause = errno;
            break;
        }
        fds[i] = pair[0];
        ends[i] = pair[1];
        fcntl(fds[i], F_SETFL, O_NONBLOCK);
        posix_spawn_file_actions_adddup2(&files, ends[i], STDOUT_FILENO + i);
    }
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    if (!cause)
        cause = posix_spawn(pid, command->argv[0], &files, &attributes,
                            (char *const *)command->argv, (char *const *)command->env);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close_slot(&ends[0]);
    close_slot(&ends[1]);
    return cause;
}

static void drain(int *fd, GString *text)
{
    char block[16 * KIB];
    ssize_t got = -1;

    while (*fd >= 0 && text->len <= MAX_OUTPUT && (got = read(*fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, got);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_slot(fd);
}

/* Returns why the child had to be given up on, or NULL once it has exited. */
static const char *collect(RealWorld *real, pid_t pid, int fds[2], const Command *command,
                           CommandResult *result)
{
    gint64 deadline_us = g_get_monotonic_time() + command->timeout_ms * 1000;
    int status = 0;

    for (;;) {
        drain(&fds[0], result->out);
        drain(&fds[1], result->err);

        gboolean quiet = fds[0] < 0 && fds[1] < 0;
        gint64 left_ms = (deadline_us - g_get_monotonic_time()) / 1000;

        if (quiet && waitpid(pid, &status, WNOHANG) == pid)
            break;
        if (MAX(result->out->len, result->err->len) > MAX_OUTPUT)
            return "printed more than the limit of 256 MiB";
        if (left_ms <= 0)
            return "did not finish in time";
        real_wait(real, fds, !quiet ? left_ms : command->shares_output ? 50 : 1);
    }
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return NULL;
}

CommandResult *real_run(World *world, const Command *command, GError **error)
{
    g_autoptr(CommandResult) result = command_result_new();
    int fds[2] = { -1, -1 };
    pid_t pid = -1;
    int cause = spawn(command, fds, &pid);
    const char *trouble = cause ? NULL : collect((RealWorld *)world, pid, fds, command, result);

    close_slot(&fds[0]);
    close_slot(&fds[1]);
    if (cause) {
        fail_with(error, WORLD_ERROR, WORLD_ERROR_UNSENT, "cannot run %s: %s", command->argv[0],
                  g_strerror(cause));
        return NULL;
    }
    if (trouble) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        fail_with(error, WORLD_ERROR, WORLD_ERROR_LOST, "%s %s", command->argv[0], trouble);
        return NULL;
    }
    return g_steal_pointer(&result);
}
