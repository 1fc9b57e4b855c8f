#include "cli/request.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "support/spelling.h"

enum { WORD = 1, FIRST_LONG_FLAG = 256 }; /* what getopt_long returns */

typedef struct {
    cli_request *request;
    const tl_option *flags;
    int flag_count;
    TL_LIST(const tl_option *) given;
} flag_parser;

static const struct option *long_options(const flag_parser *p, const char **letters)
{
    tl_arena *arena = &p->request->arena;
    struct option *table = TL_NEW(arena, struct option, p->flag_count + 1), *next = table;
    *letters = "-:"; /* words in their order, and no messages */
    for (int i = 0; i < p->flag_count; i++) {
        const tl_option *flag = &p->flags[i];
        if (flag->name)
            *next++ = (struct option){flag->name, flag->value != NULL, NULL, FIRST_LONG_FLAG + i};
        if (flag->letter)
            *letters =
                tl_arena_printf(arena, "%s%c%s", *letters, flag->letter, flag->value ? ":" : "");
    }
    return table;
}

static const tl_option *find_flag(const flag_parser *p, int code)
{
    for (int i = 0; i < p->flag_count; i++)
        if (code == FIRST_LONG_FLAG + i || (code && code == p->flags[i].letter))
            return &p->flags[i];
    return NULL;
}

/* `iterations`, from `--iterations=3`. */
static const char *name_in(const flag_parser *p, const char *word)
{
    word += strspn(word, "-");
    return tl_arena_printf(&p->request->arena, "%.*s", (int)strcspn(word, "="), word);
}

static tl_status fail_unknown(const flag_parser *p, const char *word, tl_diag *diag)
{
    const char *name = name_in(p, word), *longer = NULL;
    tl_suggestion suggestion = {.typed = name};
    for (const tl_option *flag = p->flags; flag < p->flags + p->flag_count; flag++) {
        if (!flag->name)
            continue;
        tl_suggestion_offer(&suggestion, flag->name);
        if (!longer && strlen(name) > 2 && strstr(flag->name, name))
            longer = flag->name;
    }
    tl_diag_set(diag, (tl_span){0}, "unknown flag '%.*s'", (int)strcspn(word, "="), word);
    if (suggestion.best || longer)
        tl_advise(diag, "did you mean '--%s'?", suggestion.best ? suggestion.best : longer);
    else
        tl_advise(diag, "`tlbench --help` lists the flags");
    return TL_ERR_INPUT;
}

/* getopt_long takes any unique beginning of a name, which a new flag could one day make ambiguous
 * and so break a script. Only whole names are allowed. */
static tl_status take_flag(flag_parser *p, int code, const char *word, tl_diag *diag)
{
    const tl_option *flag = find_flag(p, code == ':' || code == '?' ? optopt : code);
    bool is_long = strncmp(word, "--", 2) == 0;
    if (!flag || (is_long && strcmp(name_in(p, word), flag->name) != 0))
        return fail_unknown(p, word, diag);
    if (code == '?')
        return tl_fail(diag, TL_ERR_INPUT, "--%s takes no value", flag->name);
    if (code == ':')
        return tl_fail(diag, TL_ERR_INPUT, "--%s needs a value: %s", flag->name, flag->value);
    cli_request *request = p->request;
    TL_PUSH(&request->arena, p->given, flag);
    return tl_options_add(&request->arena, &request->options, flag, flag->value ? optarg : NULL,
                          diag);
}

static void take_word(cli_request *request, const char *word)
{
    int count;
    const cli_command *commands = cli_commands(&count);
    for (int i = 0; i < count && !request->command && request->arguments.count == 0; i++)
        if (strcmp(word, commands[i].name) == 0) {
            request->command = &commands[i];
            return;
        }
    if (strcmp(word, "help") == 0 && !request->command && request->arguments.count == 0)
        request->options.help = true;
    else
        TL_PUSH(&request->arena, request->arguments, word);
}

/* Goes on after an error, to learn in which format to report it. */
static tl_status scan(flag_parser *p, int argc, char **argv, tl_diag *diag)
{
    const char *letters;
    const struct option *table = long_options(p, &letters);
    tl_status status = TL_OK;
    tl_diag later;
    for (int at = optind, code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;
         at = optind) {
        if (code == WORD)
            take_word(p->request, optarg);
        else if (status == TL_OK)
            status = take_flag(p, code, argv[at], diag);
        else
            take_flag(p, code, argv[at], &later);
    }
    for (; optind < argc; optind++)
        TL_PUSH(&p->request->arena, p->request->arguments, argv[optind]);
    return status;
}

static tl_status check_applies(const tl_option *flag, const cli_command *command, tl_diag *diag)
{
    if (flag->uses & command->bit)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "--%s does not apply to `%s`", flag->name, command->name);
    tl_advise(diag, "`tlbench %s --help` lists what does", command->name);
    return TL_ERR_INPUT;
}

static tl_status check_single(const cli_request *request, const char *what, int count,
                              unsigned commands_with_many, tl_diag *diag)
{
    if (count <= 1 || request->command->bit & commands_with_many)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "`%s` takes one %s, not %d", request->command->name, what,
                count);
    tl_advise(diag, "`tlbench compare` ranks several");
    return TL_ERR_INPUT;
}

static tl_status check_together(const flag_parser *p, tl_diag *diag)
{
    const cli_request *request = p->request;
    const tl_settings *settings = &request->options.settings;
    for (int i = 0; i < p->given.count; i++)
        TL_TRY(check_applies(p->given.items[i], request->command, diag));
    TL_TRY(
        check_single(request, "pipeline", request->options.pipelines.count, TL_FOR_COMPARE, diag));
    TL_TRY(check_single(request, "thread count", request->options.threads.count, TL_FOR_COMPARE,
                        diag));
    TL_TRY(check_single(request, "type", request->options.dtypes.count,
                        TL_FOR_COMPARE | TL_FOR_PRECISION, diag));
    TL_TRY(check_single(request, "back end", settings->backends.count,
                        ~(unsigned)(TL_FOR_RUN | TL_FOR_EXPLAIN), diag));
    if (settings->contexts.count > 0 && settings->backends.count > 0)
        return tl_fail(diag, TL_ERR_INPUT,
                       "a list of --contexts names the back ends; leave out --backend");
    if (request->options.mpi && (settings->context_count > 0 || settings->contexts.count > 0))
        return tl_fail(diag, TL_ERR_INPUT,
                       "under --mpi each rank is a context; leave out --contexts");
    if (request->arguments.count > 0 &&
        request->command->bit & (TL_FOR_HISTORY | TL_FOR_PASSES | TL_FOR_DEVICES))
        return tl_fail(diag, TL_ERR_INPUT, "`%s` takes only flags, not '%s'",
                       request->command->name, request->arguments.items[0]);
    return tl_settings_check(settings, diag);
}

/* A first word that is no file, but is nearly a command. */
static tl_status check_command_name(const cli_request *request, tl_diag *diag)
{
    if (request->command || request->arguments.count == 0)
        return TL_OK;
    const char *word = request->arguments.items[0];
    tl_suggestion suggestion = {.typed = word};
    int count;
    const cli_command *commands = cli_commands(&count);
    for (int i = 0; i < count; i++)
        tl_suggestion_offer(&suggestion, commands[i].name);
    if (strpbrk(word, "./") || strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "'%s' is neither a command nor a file", word);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "`tlbench --help` lists the commands; -e takes a program inline");
    return TL_ERR_INPUT;
}

tl_status cli_parse(int argc, char **argv, cli_request *request, tl_diag *diag)
{
    flag_parser p = {.request = request};
    p.flags = tl_option_table(&p.flag_count);
    request->options.max_regression = 0.05;
    request->options.max_error = 1e-3;
    for (int i = 1; i < argc; i++)
        TL_PUSH(&request->arena, request->command_line, argv[i]);
    TL_TRY(scan(&p, argc, argv, diag));
    if (request->options.help || request->options.version)
        return TL_OK;
    TL_TRY(check_command_name(request, diag));
    int count;
    if (!request->command)
        request->command = cli_commands(&count);
    request->options.settings.monitor->verbosity = tl_options_verbosity(&request->options);
    return check_together(&p, diag);
}
