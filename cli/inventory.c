/* The commands `passes` and `devices`. */
#include "cli/commands.h"
#include "cli/output.h"

tl_status cli_passes(cli_request *request, tl_diag *diag)
{
    TL_TRY(cli_check_format(request, TL_FORMAT_TEXT, diag));
    tl_pass_inventory passes = tl_list_passes(&request->arena);
    return cli_print(request, &(tl_document){.passes = &passes}, diag);
}

tl_status cli_devices(cli_request *request, tl_diag *diag)
{
    tl_device_inventory devices;
    TL_TRY(cli_check_format(request, TL_FORMAT_TEXT, diag));
    TL_TRY(tl_list_devices(&request->arena, request->options.settings.cpu_name, &devices, diag));
    return cli_print(request, &(tl_document){.devices = &devices}, diag);
}
