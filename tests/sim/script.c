/* script.c - plays each line of standard input on one node of the model Slurm, and prints the state
 * that it ends in. A step is a state for scontrol, "submit", "register", or seconds to wait. */
#include <stdio.h>

#include "sim.h"

static void ignore_call(Sim *sim, const char *program, GPtrArray *nodes)
{
    (void)sim, (void)program;
    g_ptr_array_unref(nodes);
}

static void wait_for(Sim *sim, gint64 seconds)
{
    for (; seconds > 0; seconds--) {
        sim->now_ms += SECOND_MS;
        model_tick(sim);
    }
}

static gboolean step(Sim *sim, Machine *machine, const char *word)
{
    if (g_ascii_isdigit(word[0])) {
        wait_for(sim, g_ascii_strtoll(word, NULL, 10));
    } else if (same(word, "submit")) {
        sim->jobs[0] = (ModelJob){ JOB_PENDING, 1, HOUR_MS };
    } else if (same(word, "register")) {
        *machine = (Machine){ "m", .address = 1, .state = INSTANCE_RUNNING, .registered = TRUE,
                              .boot_ms = sim->now_ms };
        model_register(sim, machine);
    } else {
        return model_update(sim, 0, word, NULL);
    }
    return TRUE;
}

int script_play(Config *config)
{
    char line[200];

    while (fgets(line, sizeof line, stdin)) {
        g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", -1);
        g_autoptr(GPtrArray) machines = g_ptr_array_new();
        Machine machine = { 0 };
        Tally tally = { .seeds = 0 };
        Sim sim = { config, .tally = &tally, .call = ignore_call, .machines = machines };
        gboolean accepted = TRUE;

        g_ptr_array_add(machines, &machine);
        sim.nodes[0].node.flags = NODE_IDLE | NODE_POWERED_DOWN;
        for (char **word = words; *word; word++) {
            accepted = step(&sim, &machine, *word);
            wait_for(&sim, 1);
        }

        g_autofree char *state = model_state(&sim.nodes[0]);
        printf("%s %s\n", accepted ? "accepted" : "refused", state);
        g_free(sim.nodes[0].node.reason);
    }
    return 0;
}
