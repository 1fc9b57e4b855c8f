/* Finds the program that the command line names. */
#include <string.h>

#include "cli/request.h"
#include "driver/source_file.h"
#include "results/identity.h"

tl_status cli_read_program(cli_request *request, const char *path, tl_source *source, tl_diag *diag)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *source = request->options.settings.source;
    source->path = is_stdin ? NULL : path;
    source->name = is_stdin ? "stdin" : tl_path_stem(&request->arena, path);
    return tl_source_read(&request->arena, source, diag);
}

tl_status cli_take_program(cli_request *request, tl_diag *diag)
{
    tl_options *options = &request->options;
    tl_source *source = &options->settings.source;
    int count = request->arguments.count + !!options->inline_text + !!options->einsum;
    if (count != 1) {
        tl_diag_set(diag, (tl_span){0}, count ? "more than one program is given" : "no program");
        tl_advise(diag, count ? "give one, or rank them with `tlbench compare`"
                              : "give a .tl file, - for standard input, -e TEXT or --einsum; "
                                "`tlbench --help` has examples");
        return TL_ERR_INPUT;
    }
    if (source->shapes && !options->einsum)
        return tl_fail(diag, TL_ERR_INPUT, "--shapes goes with --einsum; --domains sizes an index");
    if (request->arguments.count == 1) {
        TL_TRY(cli_read_program(request, request->arguments.items[0], source, diag));
    } else {
        source->is_einsum = options->einsum != NULL;
        source->text = options->einsum ? options->einsum : options->inline_text;
        source->length = strlen(source->text);
        source->name =
            options->einsum ? tl_einsum_name(&request->arena, options->einsum) : "inline";
    }
    if (options->name)
        source->name = options->name;
    return TL_OK;
}
