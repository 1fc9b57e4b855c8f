#include "cli/ranks.h"

#include <string.h>

tl_status cli_join_ranks(cli_request *request, tl_diag *diag)
{
    TL_TRY(tl_ranks_open(&request->ranks, diag));
    return tl_ranks_place(request->ranks, &request->options.settings.placement, diag);
}

tl_status cli_share_program(cli_request *request, tl_diag *diag)
{
    tl_source *source = &request->options.settings.source;
    if (!request->ranks || request->arguments.count == 0 || source->path)
        return TL_OK;
    TL_TRY(tl_ranks_broadcast(request->ranks, 0, &source->length, sizeof source->length, diag));
    char *text = TL_NEW(&request->arena, char, source->length + 1);
    if (cli_is_first_rank(request))
        memcpy(text, source->text, source->length);
    source->text = text;
    return tl_ranks_broadcast(request->ranks, 0, text, source->length, diag);
}

void cli_work_together(cli_request *request, tl_settings *settings)
{
    settings->ranks = request->ranks;
    if (!cli_is_first_rank(request))
        settings->monitor->verbosity = TL_QUIET;
}
