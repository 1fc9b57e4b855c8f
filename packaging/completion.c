#include <string.h>

#include "packaging/manual.h"

static void put_choices(FILE *out, const tl_option *flag)
{
    for (int i = 0; flag->choices[i]; i++)
        fprintf(out, "%s%s", i > 0 ? " " : "", flag->choices[i]);
}

static void put_bash_flags(FILE *out, const char *pattern, const cli_command *command)
{
    int count, shown = 0;
    const tl_option *flags = tl_option_table(&count);
    fprintf(out, "    %s) words='", pattern);
    for (const tl_option *flag = flags; flag < flags + count; flag++)
        if (cli_lists_flag(command, flag))
            fprintf(out, "%s--%s", shown++ > 0 ? " " : "", flag->name);
    fputs("' ;;\n", out);
}

static void put_bash_values(FILE *out)
{
    int count;
    const tl_option *flags = tl_option_table(&count);
    for (const tl_option *flag = flags; flag < flags + count; flag++) {
        if (!flag->choices)
            continue;
        fputs("    ", out);
        if (flag->letter)
            fprintf(out, "-%c|", flag->letter);
        fprintf(out, "--%s) words='", flag->name);
        put_choices(out, flag);
        fputs("' ;;\n", out);
    }
}

tl_status write_bash_completion(FILE *out, const void *content, tl_diag *diag)
{
    (void)content, (void)diag;
    int count;
    const cli_command *commands = cli_commands(&count);
    fputs("_tlbench() {\n"
          "    local words\n"
          "    case ${COMP_WORDS[1]} in\n",
          out);
    for (int i = 0; i < count; i++)
        put_bash_flags(out, commands[i].name, &commands[i]);
    put_bash_flags(out, "*", commands);
    fputs("    esac\n"
          "    [[ $2 == -* ]] || words=\n"
          "    case $3 in\n",
          out);
    put_bash_values(out);
    fputs("    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
          "    if ((COMP_CWORD == 1)) && [[ $2 != -* ]]; then\n"
          "        words='",
          out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%s", i > 0 ? " " : "", commands[i].name);
    fputs(
        "'\n"
        "        mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\"; compgen -f -- \"$2\")\n"
        "    fi\n"
        "}\n"
        "complete -o default -o filenames -F _tlbench tlbench\n",
        out);
    return TL_OK;
}

/* Within single quotes, with a backslash before each of the special characters. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\"'\"'", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void put_zsh_flag(FILE *out, const char *dashes, const char *name, const tl_option *flag)
{
    fprintf(out, "        '*%s%s[", dashes, name);
    put_quoted(out, flag->help, "[]:");
    fputc(']', out);
    if (flag->value) {
        fputc(':', out);
        put_quoted(out, flag->value, ":");
        fputs(flag->choices ? ":(" : ":_files", out);
    }
    if (flag->choices) {
        put_choices(out, flag);
        fputc(')', out);
    }
    fputs("' \\\n", out);
}

static void put_zsh_flags(FILE *out, const char *pattern, const cli_command *command)
{
    int count;
    const tl_option *flags = tl_option_table(&count);
    fprintf(out, "%s)\n    _arguments \\\n", pattern);
    for (const tl_option *flag = flags; flag < flags + count; flag++) {
        if (!cli_lists_flag(command, flag))
            continue;
        if (flag->letter)
            put_zsh_flag(out, "-", (char[]){flag->letter, '\0'}, flag);
        put_zsh_flag(out, "--", flag->name, flag);
    }
    fputs("        '*:file:_files' ;;\n", out);
}

tl_status write_zsh_completion(FILE *out, const void *content, tl_diag *diag)
{
    (void)content, (void)diag;
    int count;
    const cli_command *commands = cli_commands(&count);
    fputs("#compdef tlbench\nlocal -a names=(", out);
    for (int i = 0; i < count; i++) {
        fprintf(out, "%s'%s:", i > 0 ? " " : "", commands[i].name);
        put_quoted(out, commands[i].summary, "");
        fputc('\'', out);
    }
    fputs(")\n((CURRENT == 2)) && _describe command names\ncase $words[2] in\n", out);
    for (int i = 0; i < count; i++)
        put_zsh_flags(out, commands[i].name, &commands[i]);
    put_zsh_flags(out, "*", commands);
    fputs("esac\n", out);
    return TL_OK;
}
