#pragma once

/* The command's `main`, as the wheel's library exports it. */
__attribute__((visibility("default"))) int tl_command_main(int argc, char **argv);
