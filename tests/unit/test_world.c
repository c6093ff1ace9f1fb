#include "support.h"
#include "world/world.h"

typedef struct {
    World *world;
    int running, most, done;
} Tally;

static void nap(void *item, void *context)
{
    Tally *tally = context;

    (void)item;
    tally->running++;
    tally->most = MAX(tally->most, tally->running);
    world_sleep(tally->world, 1);
    tally->running--;
    tally->done++;
}

static void test_width(void)
{
    g_autoptr(World) world = world_new_real();
    Tally tally = { world };
    TaskGroup *group = task_group_new(world->scheduler, 7);

    for (int i = 0; i < 100; i++)
        task_group_add(group, nap, NULL, &tally);
    g_assert_cmpint(tally.most, ==, 0);
    task_group_join(group);
    g_assert_cmpint(tally.done, ==, 100);
    g_assert_cmpint(tally.most, ==, 7);
}

static CommandResult *shell(const char *script, gint64 timeout_ms, GError **error)
{
    g_autoptr(World) world = world_new_real();
    const char *const argv[] = { "/bin/sh", "-c", script, NULL }, *const env[] = { "ONLY=this",
                                                                                   NULL };

    return world_run(world, &(Command){ argv, env, timeout_ms }, error);
}

static void test_commands(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CommandResult) result =
        shell("head -c 300000 /dev/zero >&2; echo $ONLY$HOME; exit 3", MINUTE_MS, NULL);
    g_autoptr(CommandResult) killed = shell("kill -9 $$", MINUTE_MS, NULL);

    g_assert_cmpint(result->status, ==, 3);
    g_assert_cmpstr(result->out->str, ==, "this\n");
    g_assert_cmpuint(result->err->len, ==, 300000);
    g_assert_cmpint(killed->status, ==, 137);
    g_assert_null(shell("exec sleep 600", 50, &error));
    g_assert_error(error, WORLD_ERROR, WORLD_ERROR_LOST);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/world/width", test_width);
    g_test_add_func("/world/commands", test_commands);
    return g_test_run();
}
