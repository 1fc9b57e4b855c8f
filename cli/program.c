/* Finds the program that the command line names. */
#include <string.h>

#include "bench/source_file.h"
#include "cli/options.h"

enum { LONGEST_EINSUM_NAME = 48 };

static const char *stem_of(tl_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? tl_arena_printf(arena, "%.*s", (int)(dot - name), name) : name;
}

tl_status cli_read_program(cli_options *options, const char *path, tl_source *source, tl_diag *diag)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *source = options->settings.source;
    source->path = is_stdin ? NULL : path;
    source->name = is_stdin ? "stdin" : stem_of(&options->arena, path);
    return tl_source_read(&options->arena, source, diag);
}

/* Two equations over the same sizes are different work, so a short one names itself. */
static const char *einsum_name(tl_arena *arena, const char *equation)
{
    if (strlen(equation) > LONGEST_EINSUM_NAME)
        return "einsum";
    char *name = tl_arena_strdup(arena, equation), *end = name;
    for (; *equation; equation++)
        if (*equation != ' ')
            *end++ = *equation;
    *end = '\0';
    return name[0] ? name : "einsum";
}

tl_status cli_take_program(cli_options *options, tl_diag *diag)
{
    tl_source *source = &options->settings.source;
    int count = options->arguments.count + !!options->inline_text + !!options->einsum;
    if (count != 1) {
        tl_diag_set(diag, (tl_span){0}, count ? "more than one program is given" : "no program");
        tl_advise(diag, count ? "give one, or rank them with `tlbench compare`"
                              : "give a .tl file, - for standard input, -e TEXT or --einsum; "
                                "`tlbench --help` has examples");
        return TL_ERR_INPUT;
    }
    if (source->shapes && !options->einsum)
        return tl_fail(diag, TL_ERR_INPUT, "--shapes goes with --einsum; --domains sizes an index");
    if (options->arguments.count == 1) {
        TL_TRY(cli_read_program(options, options->arguments.items[0], source, diag));
    } else {
        source->is_einsum = options->einsum != NULL;
        source->text = options->einsum ? options->einsum : options->inline_text;
        source->length = strlen(source->text);
        source->name = options->einsum ? einsum_name(&options->arena, options->einsum) : "inline";
    }
    if (options->name)
        source->name = options->name;
    return TL_OK;
}
