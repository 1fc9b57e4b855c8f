#include <ctype.h>
#include <string.h>

#include "packaging/manual.h"

/* What stands between backquotes becomes bold. */
static void put_roff(FILE *out, const char *text, size_t length)
{
    bool is_bold = false;
    for (const char *at = text; at < text + length; at++) {
        is_bold ^= *at == '`';
        if (*at == '`')
            fputs(is_bold ? "\\fB" : "\\fR", out);
        else if (strchr("\\-'", *at))
            fputs(*at == '\\' ? "\\e" : *at == '-' ? "\\-" : "\\(aq", out);
        else
            fputc(*at, out);
    }
}

static void put_line(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_roff(out, text, strlen(text));
    fprintf(out, "%s\n", after);
}

static void put_section(FILE *out, const char *heading)
{
    fputs(".SH ", out);
    for (; *heading; heading++)
        fputc(toupper(*heading), out);
    fputc('\n', out);
}

static void put_entry(FILE *out, const char *term, const char *meaning)
{
    put_line(out, ".TP\n\\fB", term, "\\fR");
    put_line(out, "\\&", meaning, "");
}

static void put_flags(FILE *out)
{
    int count;
    const tl_option *flags = tl_option_table(&count);
    for (const tl_option *flag = flags; flag < flags + count; flag++) {
        if (!flag->name)
            put_section(out, flag->help);
        if (!cli_lists_flag(NULL, flag))
            continue;
        char letter[] = {'-', flag->letter, ',', ' ', '\0'}, term[96];
        snprintf(term, sizeof term, "%s--%s%s%s", flag->letter ? letter : "", flag->name,
                 flag->value ? " " : "", flag->value ? flag->value : "");
        put_entry(out, term, flag->help);
    }
}

static void put_exit_statuses(FILE *out)
{
    int count;
    const cli_exit_status *statuses = cli_exit_statuses(&count);
    put_section(out, "Exit status");
    for (int i = 0; i < count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", (int)statuses[i].status);
        put_entry(out, number, statuses[i].meaning);
    }
}

tl_status write_man_page(FILE *out, const void *content, tl_diag *diag)
{
    (void)content, (void)diag;
    int count;
    const cli_command *commands = cli_commands(&count);
    fputs(".TH TLBENCH 1\n.SH NAME\ntlbench \\- compile and time tensor-logic programs\n", out);
    put_line(out, ".SH SYNOPSIS\n.nf\n", CLI_USAGE, "");
    for (int i = 0; i < count; i++)
        put_line(out, "", cli_command_usage(&commands[i]).text, "");
    put_line(out, ".fi\n.SH DESCRIPTION\n", CLI_DESCRIPTION, "");
    put_section(out, "Commands");
    for (int i = 0; i < count; i++)
        put_entry(out, commands[i].name, commands[i].summary);
    put_flags(out);
    put_exit_statuses(out);
    fputs(".SH EXAMPLES\n.nf\n", out);
    for (int i = 0; i < count; i++)
        put_roff(out, commands[i].examples, (size_t)cli_overview_examples(&commands[i]));
    fputs(".fi\n.SH SEE ALSO\nThe manual and the examples are in\n.I share/doc/tlbench\n"
          "under the installation's prefix.\n",
          out);
    return TL_OK;
}
