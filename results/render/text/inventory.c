#include "results/render/text/parts.h"
#include "results/render/text/text.h"

void tl_print_passes(FILE *out, const tl_pass_inventory *inventory)
{
    for (int i = 0; i < inventory->passes.count; i++) {
        const tl_pass_entry *pass = &inventory->passes.items[i];
        fprintf(out, "%-9s %s", pass->name, pass->summary);
        if (pass->levels.count > 0)
            fprintf(out, " (from -O %s)", pass->levels.items[0]);
        fputc('\n', out);
    }
    for (int i = 0; i < inventory->backend_passes.count; i++) {
        const tl_backend_pass_entry *pass = &inventory->backend_passes.items[i];
        if (i == 0 || pass->backend != pass[-1].backend)
            fprintf(out, "\nThen, at every level, on %s:\n", pass->backend);
        fprintf(out, "  %-10s %s\n", pass->name, pass->summary);
    }
}

static void print_types(FILE *out, const char *label, tl_texts types)
{
    for (int i = 0; i < types.count; i++)
        fprintf(out, "%s %s", i == 0 ? label : "", types.items[i]);
}

void tl_print_devices(FILE *out, const tl_device_inventory *inventory)
{
    for (int i = 0; i < inventory->devices.count; i++) {
        const tl_device_entry *device = &inventory->devices.items[i];
        fprintf(out, "%-7s %s", device->name, device->device);
        tl_print_threads(out, device->threads);
        fprintf(out, ", %s", tl_show_bytes(device->memory_bytes).text);
        print_types(out, "; native:", device->precisions);
        print_types(out, "; converted on load:", device->converted);
        fprintf(out, "; %s\n", device->details);
    }
    for (int i = 0; i < inventory->skipped.count; i++)
        fprintf(out, "%-7s not available: %s\n", inventory->skipped.items[i].name,
                inventory->skipped.items[i].reason);
}

void tl_print_suites(FILE *out, const tl_suite_inventory *inventory)
{
    tl_text_table table = {.alignment = "lr"};
    for (int i = 0; i < inventory->suites.count; i++) {
        const tl_suite_entry *suite = &inventory->suites.items[i];
        tl_table_add(&table, "%s\t%" PRId64 " benchmarks\t%s\n", suite->name, suite->benchmarks,
                     suite->description);
    }
    tl_table_print(&table, out);
}
