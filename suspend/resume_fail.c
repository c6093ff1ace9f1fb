/* resume_fail - suspend under another name, which tells it which of the site's programs is meant.
 */
#include "engine/program.h"

int main(int argc, char **argv)
{
    static const Usage usage = { "resume_fail", "HOSTLIST", "Give these nodes' machines back.", 1,
                                 1 };

    return (int)program_power(&usage, argc, argv);
}
