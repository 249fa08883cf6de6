# For each .npy checkpoint in the service's --data-dir: the mean and the deviation in each plane of z.
# The rule uses the Python client, which Snakemake's own Python must be able to import.
#
#   snakemake --snakefile deploy/workflows/profiles.smk --cores 2 \
#       --config connection=connection.json data=checkpoints
import numpy as np

import pencild

# The folder that the service has as --data-dir.
DATA = config.get("data", ".").rstrip("/")


rule all:
    input:
        expand("results/profiles/{name}.csv", name=glob_wildcards(DATA + "/{name,[^/]+}.npy").name),


rule profile:
    input:
        DATA + "/{name}.npy",
    output:
        "results/profiles/{name}.csv",
    run:
        # Jobs that run side by side share the service, so each takes a field name of its own.
        with (
            pencild.connect(config.get("connection")) as service,
            service.temporary_name() as field,
        ):
            service.load(field=field, path=f"{wildcards.name}.npy")
            u = service[field]
            table = np.column_stack([u.mean(axis=(0, 1)), u.std(axis=(0, 1))])
        np.savetxt(output[0], table, delimiter=",", header="mean,std", comments="")
