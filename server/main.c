#include "process/process.h"

int main(int argc, char **argv) {
    return process_main(argc, argv);
}
