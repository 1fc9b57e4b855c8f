#include "cli/help.h"

#include <ctype.h>
#include <string.h>

const cli_exit_status *cli_exit_statuses(int *count)
{
    static const cli_exit_status statuses[] = {
        {TL_OK, "done"},
        {TL_ERR_INPUT, "the program, its data or the flags are wrong, or past a limit"},
        {TL_ERR_BACKEND, "a back end is not available, or failed"},
        {TL_ERR_VERIFY, "verification failed"},
        {TL_ERR_REGRESSION, "the regression gate tripped"},
        {TL_INTERRUPTED, "interrupted"}};
    *count = TL_COUNT(statuses);
    return statuses;
}

cli_synopsis cli_command_usage(const cli_command *command)
{
    cli_synopsis usage;
    snprintf(usage.text, sizeof usage.text, "tlbench %s %s%s[FLAG...]", command->name,
             command->arguments, command->arguments[0] ? " " : "");
    return usage;
}

bool cli_lists_flag(const cli_command *command, const tl_option *flag)
{
    return flag->name && flag->help && (!command || flag->uses & command->bit);
}

int cli_overview_examples(const cli_command *command)
{
    if (command->bit == TL_FOR_BENCHMARK)
        return (int)strlen(command->examples);
    return command->arguments[0] ? (int)strcspn(command->examples, "\n") + 1 : 0;
}

static void print_flags(FILE *out, const cli_command *command)
{
    int count;
    const tl_option *flags = tl_option_table(&count);
    const char *heading = NULL;
    for (const tl_option *flag = flags; flag < flags + count; flag++) {
        if (!flag->name)
            heading = flag->help;
        if (!cli_lists_flag(command, flag))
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
    int count, status_count;
    const cli_command *commands = cli_commands(&count);
    const cli_exit_status *statuses = cli_exit_statuses(&status_count);
    fputs("Usage: " CLI_USAGE "\n\n" CLI_DESCRIPTION "\n\nCommands:\n", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "  %-10s  %s\n", commands[i].name, commands[i].summary);
    print_flags(out, NULL);
    fputs("\nExit status:\n", out);
    for (int i = 0; i < status_count; i++)
        fprintf(out, "  %-3d  %s\n", (int)statuses[i].status, statuses[i].meaning);
    fputs("\nExamples:\n", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%.*s", cli_overview_examples(&commands[i]), commands[i].examples);
}

void cli_print_help(FILE *out, const cli_command *command)
{
    if (!command) {
        print_overview(out);
        return;
    }
    fprintf(out, "Usage: %s\n\n%c%s.\n", cli_command_usage(command).text,
            toupper(command->summary[0]), command->summary + 1);
    print_flags(out, command);
    fprintf(out, "\nExamples:\n%s", command->examples);
}
