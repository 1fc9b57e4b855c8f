/* The commands `passes` and `devices`. */
#include "bench/inventory.h"

#include "bench/text.h"
#include "cli/commands.h"
#include "cli/output.h"

tl_status cli_passes(cli_options *options, tl_diag *diag)
{
    TL_TRY(cli_check_format(options, CLI_FORMAT_TEXT, diag));
    return cli_print_document(options, tl_passes_json(), tl_print_passes, TL_OK, diag);
}

tl_status cli_devices(cli_options *options, tl_diag *diag)
{
    TL_TRY(cli_check_format(options, CLI_FORMAT_TEXT, diag));
    return cli_print_document(options, tl_devices_json(options->settings.cpu_name),
                              tl_print_devices, TL_OK, diag);
}
