/* resume - Slurm's ResumeProgram: backs nodes with machines. */
#include "engine/program.h"

int main(int argc, char **argv)
{
    /* When it reboots a node to change its features, Slurm passes those as a second argument. */
    static const Usage usage = { "resume", "HOSTLIST", "Back these nodes with machines.", 1, 2 };

    return (int)program_power(&usage, argc, argv);
}
