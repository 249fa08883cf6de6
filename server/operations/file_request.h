/* What load and save share. */
#ifndef PENCILD_FILE_REQUEST_H
#define PENCILD_FILE_REQUEST_H

#include "operations/files.h"
#include "operations/operation.h"

/* Reads the keys that remain, and finishes the reader. The texts are borrowed from the request. */
pencil_status read_file_request(Reader *reader, pencil_file *file);

/* Runs a load or a save as the job: into `draft`, unless that is NULL. Reports its outcome. */
pencil_status run_file_command(Run *run, Command *command, const FilePayload *arguments,
                               Draft *draft);

#endif
