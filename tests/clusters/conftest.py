import pytest


@pytest.fixture
def on_stand_ins(launch, machine, tmp_path):
    """Starts the service with a stand-in GPU for each rank. A variable's value may be a function
    of the rank, which gives None to leave it unset. `needs` names a stand-in library."""

    def start(ranks, *options, needs=None, wait=True, **variables):
        if needs and not (machine.build_dir / "stand-ins" / needs.lower()).exists():
            pytest.skip(f"this build has no {needs}")
        variables = {
            "STAND_IN_GPUS": ranks,
            "STAND_IN_NCCL_FOLDER": tmp_path,
            "LD_LIBRARY_PATH": machine.path_with_stand_ins("nccl", "nvshmem"),
            **variables,
        }

        def of_rank(rank):
            values = {k: v(rank) if callable(v) else v for k, v in variables.items()}
            return {k: v for k, v in values.items() if v is not None}

        how = {"program": "pencild_stand_in", "rank_environment": of_rank, "wait": wait}
        return launch(ranks, "--device", "cuda", *options, **how)

    return start
