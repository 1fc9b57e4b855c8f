#include "bench/text.h"
#include "bench/text/parts.h"

void tl_print_passes(FILE *out, const json_t *passes)
{
    size_t i;
    const json_t *pass;
    json_array_foreach (json_object_get(passes, "passes"), i, pass) {
        const char *lowest = json_string_value(json_array_get(json_object_get(pass, "levels"), 0));
        fprintf(out, "%-9s %s", tl_json_get_text(pass, "name"), tl_json_get_text(pass, "summary"));
        if (lowest)
            fprintf(out, " (from -O %s)", lowest);
        fputc('\n', out);
    }
}

static void print_types(FILE *out, const char *label, const json_t *types)
{
    size_t i;
    const json_t *type;
    json_array_foreach (types, i, type)
        fprintf(out, "%s %s", i == 0 ? label : "", json_string_value(type));
}

void tl_print_devices(FILE *out, const json_t *devices)
{
    size_t i;
    const json_t *device;
    json_array_foreach (json_object_get(devices, "devices"), i, device) {
        double threads = tl_json_get_number(device, "threads");
        fprintf(out, "%-7s %s", tl_json_get_text(device, "name"),
                tl_json_get_text(device, "device"));
        if (threads > 0)
            fprintf(out, ", %.0f thread%s", threads, threads == 1 ? "" : "s");
        fprintf(out, ", %s", tl_show_bytes(tl_json_get_number(device, "memory_bytes")).text);
        print_types(out, "; native:", json_object_get(device, "precisions"));
        print_types(out, "; converted on load:", json_object_get(device, "converted"));
        fprintf(out, "; %s\n", tl_json_get_text(device, "details"));
    }
    json_array_foreach (json_object_get(devices, "skipped"), i, device)
        fprintf(out, "%-7s not available: %s\n", tl_json_get_text(device, "name"),
                tl_json_get_text(device, "reason"));
}
