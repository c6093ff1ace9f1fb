/* suspend - Slurm's SuspendProgram and ResumeFailProgram: gives nodes' machines back. */
#include "engine/program.h"

int main(int argc, char **argv)
{
    static const Usage usage = { "suspend", "HOSTLIST", "Give these nodes' machines back.", 1, 1 };

    return (int)program_power(&usage, argc, argv);
}
