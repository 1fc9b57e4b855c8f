#include "cli/commands.h"

#include <ctype.h>
#include <string.h>

#include "cli/flags.h"

static const cli_command commands[] = {
    {"benchmark", CLI_BENCHMARK, cli_benchmark, "FILE.tl",
     "time compilation, optimization, codegen and execution (the default)",
     "  tlbench examples/attention.tl --iterations 20\n"
     "  tlbench -e 'C[i,k] = A[i,j] B[j,k]' -d i:512,j:512,k:512 -b cpu,blas\n"
     "  tlbench --einsum 'bij,bjk->bik' --shapes 64x32x32,64x32x32 --json\n"},
    {"run", CLI_RUN, cli_run, "FILE.tl", "compute once, and print or write the results",
     "  tlbench run rules.tl --input knows=knows.csv --format csv\n"
     "  tlbench run examples/mlp.tl --output-dir results\n"},
    {"explain", CLI_EXPLAIN, cli_explain, "FILE.tl",
     "show what was understood and what would run, without running it",
     "  tlbench explain examples/matvec_chain.tl\n"
     "  tlbench explain examples/attention.tl --emit asm\n"},
    {"compare", CLI_COMPARE, cli_compare, "FILE.tl...",
     "rank passes, back ends, thread counts, types or files on the same work",
     "  tlbench compare examples/matvec_chain.tl\n"
     "  tlbench compare examples/matmul.tl -b cpu,blas --threads 1,2\n"},
    {"precision", CLI_PRECISION, cli_precision, "[FILE.tl]",
     "give the speed and the error of each number type",
     "  tlbench precision --sizes 256x256x256,1024x1024x1024 --max-error 0.01\n"},
    {"suite", CLI_SUITE, cli_suite, "[NAME|FILE.json]",
     "run a standard suite or your own; alone, list them",
     "  tlbench suite basic --save main\n"
     "  tlbench suite basic --baseline main --max-regression 5%\n"},
    {"history", CLI_HISTORY, cli_history, "", "list, filter and plot saved results",
     "  tlbench history --benchmark matmul --last 20\n"},
    {"report", CLI_REPORT, cli_report, "[RESULT.json...]",
     "make one HTML page from saved results or result files", "  tlbench report -o report.html\n"},
    {"passes", CLI_PASSES, cli_passes, "", "list the optimizer's passes", "  tlbench passes\n"},
    {"devices", CLI_DEVICES, cli_devices, "", "list the CPU and the GPUs", "  tlbench devices\n"},
};

const cli_command *cli_commands(int *count)
{
    *count = TL_COUNT(commands);
    return commands;
}

static void print_flags(FILE *out, const cli_command *command)
{
    int count;
    const cli_flag *flags = cli_flags(&count);
    const char *heading = NULL;
    for (const cli_flag *flag = flags; flag < flags + count; flag++) {
        if (!flag->name)
            heading = flag->help;
        if (!flag->name || !flag->help || (command && !(flag->commands & command->bit)))
            continue;
        if (heading)
            fprintf(out, "\n%s:\n", heading);
        heading = NULL;
        char usage[64];
        snprintf(usage, sizeof usage, "--%s %s", flag->name, flag->value ? flag->value : "");
        if (flag->letter)
            fprintf(out, "  -%c, %-27s  %s\n", flag->letter, usage, flag->help);
        else
            fprintf(out, "      %-27s  %s\n", usage, flag->help);
    }
}

static void print_overview(FILE *out)
{
    fputs("Usage: tlbench [COMMAND] FILE.tl [FLAG...]\n\n"
          "Compiles, optimizes, runs, verifies and times tensor-logic programs.\n"
          "`tlbench COMMAND --help` shows the flags of one command.\n\nCommands:\n",
          out);
    for (int i = 0; i < TL_COUNT(commands); i++)
        fprintf(out, "  %-10s  %s\n", commands[i].name, commands[i].summary);
    print_flags(out, NULL);
    fputs("\nExit status:\n"
          "  0    done\n"
          "  1    the program, its data or the flags are wrong, or past a limit\n"
          "  2    a back end is not available, or failed\n"
          "  3    verification failed\n"
          "  4    the regression gate tripped\n"
          "  130  interrupted\n\nExamples:\n",
          out);
    fputs(commands[0].examples, out);
    for (int i = 1; i < TL_COUNT(commands); i++)
        if (commands[i].arguments[0])
            fprintf(out, "%.*s\n", (int)strcspn(commands[i].examples, "\n"), commands[i].examples);
}

void cli_print_help(FILE *out, const cli_command *command)
{
    if (!command) {
        print_overview(out);
        return;
    }
    fprintf(out, "Usage: tlbench %s %s%s[FLAG...]\n\n%c%s.\n", command->name, command->arguments,
            command->arguments[0] ? " " : "", toupper(command->summary[0]), command->summary + 1);
    print_flags(out, command);
    fprintf(out, "\nExamples:\n%s", command->examples);
}
