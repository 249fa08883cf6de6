#!/usr/bin/env bash
#SBATCH --job-name=pencild
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#
# Usage: sbatch --nodes=2 --gpus-per-node=4 --cpus-per-gpu=4 pencild.sbatch [CLIENT [ARGUMENT...]]
#
# Serves until two minutes before the time limit. With a CLIENT, it runs that once the service is
# ready, then stops, and the client's exit status is the job's.
#
#   PENCILD_*        pencild's options. The client finds the service in $PENCILD_CONNECTION_FILE.
#   PENCIL_PROGRAM   the program (default: pencild, on the PATH)
#   PENCIL_IMAGE     an Apptainer image that holds the program
#   PENCIL_LAUNCHER  srun (default) or mpirun
#   SLURM_MPI_TYPE   srun's --mpi (default: the cluster's own, or pmix if it has none)
set -euo pipefail

fail() {
    echo "pencild.sbatch: $*" >&2
    exit 1
}

[[ -v SLURM_JOB_ID ]] || fail "submit this script with sbatch"
gpus=${SLURM_GPUS_ON_NODE:-0}
program=${PENCIL_PROGRAM:-pencild}
export PENCILD_LISTEN=${PENCILD_LISTEN:-127.0.0.1:0}
# A job that was given GPUs must not fall back to CPUs unnoticed.
((gpus == 0)) || export PENCILD_DEVICE=${PENCILD_DEVICE:-cuda}

# A cluster's default suits its own MPI, as cray_shasta does on a Cray. An image has Open MPI.
mpi_type() {
    local default=''
    [[ -n ${PENCIL_IMAGE-} ]] || default=$(scontrol show config | sed -n 's/^MpiDefault *= *//p')
    [[ $default != none && $default != '(null)' ]] || default=''
    echo "${SLURM_MPI_TYPE:-${default:-pmix}}"
}

# A rank that is bound to its GPU cannot see its peers', nor map their memory. In Slurm 22.05,
# --gpu-bind=none also unsets CUDA_VISIBLE_DEVICES, so it is safe only where cgroups hide the GPUs
# of other jobs.
unbind_gpus() {
    unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPU_BIND SLURM_TRES_BIND
    launch+=(--gpus-per-node="$gpus")
    [[ ! $(scontrol show config) =~ ConstrainDevices\ *=\ yes ]] || launch+=(--gpu-bind=none)
}

# One rank per GPU. Without GPUs, one per task of the job.
choose_launcher() {
    ((gpus <= SLURM_CPUS_ON_NODE)) ||
        fail "each of the $gpus GPUs of a node needs a CPU; give sbatch --cpus-per-gpu"
    case ${PENCIL_LAUNCHER:-srun} in
    srun)
        launch=(srun --mpi="$(mpi_type)" --kill-on-bad-exit)
        ((gpus == 0)) || launch+=(--ntasks=$((gpus * SLURM_JOB_NUM_NODES)) --ntasks-per-node="$gpus")
        ((gpus == 0)) || unbind_gpus
        ;;
    mpirun)
        if [[ $(mpirun --version 2>&1) =~ Open\ MPI|OpenRTE ]]; then
            launch=(mpirun --oversubscribe --bind-to none)
            ((gpus == 0)) || launch+=(--map-by "ppr:$gpus:node")
        else # MPICH and those derived from it
            launch=(mpirun)
            ((gpus == 0)) || launch+=(-n $((gpus * SLURM_JOB_NUM_NODES)) -ppn "$gpus")
        fi
        ;;
    *) fail "PENCIL_LAUNCHER is $PENCIL_LAUNCHER; give srun or mpirun" ;;
    esac
}

choose_program() {
    if [[ -n ${PENCIL_IMAGE-} ]]; then
        [[ -e $PENCIL_IMAGE ]] || fail "PENCIL_IMAGE is $PENCIL_IMAGE, which does not exist"
        # The ranks of a node can map each other's memory only from within the same namespaces.
        launch+=(apptainer exec --sharens)
        ((gpus == 0)) || launch+=(--nv)
        launch+=("$PENCIL_IMAGE")
    elif ! type -P "$program" >/dev/null; then
        fail "there is no program $program; set PENCIL_PROGRAM or PENCIL_IMAGE"
    fi
    launch+=("$program")
}

choose_connection_file() {
    if [[ -z ${PENCILD_CONNECTION_FILE-} ]]; then
        PENCILD_CONNECTION_FILE=pencild-$SLURM_JOB_ID.json
        rm -f "$PENCILD_CONNECTION_FILE" # from before a requeue
    fi
    [[ ! -e $PENCILD_CONNECTION_FILE ]] ||
        fail "$PENCILD_CONNECTION_FILE exists; remove it, if its service has ended"
    PENCILD_CONNECTION_FILE=$(realpath -m -- "$PENCILD_CONNECTION_FILE")
    export PENCILD_CONNECTION_FILE
}

is_running() { kill -0 "$1" 2>/dev/null; }

# Waits for that process to end, or for the order to stop.
await() {
    while is_running "$1" && ! $must_stop; do sleep 0.2; done
}

start_service() {
    "${launch[@]}" </dev/null &
    launcher=$!
    until [[ -e $PENCILD_CONNECTION_FILE ]]; do
        is_running "$launcher" || fail "pencild did not start; its message is above"
        ! $must_stop || { kill "$launcher" && fail "told to stop before pencild was ready"; }
        sleep 0.1
    done
    connection=$(<"$PENCILD_CONNECTION_FILE")
    url=$(jq -r .url <<<"$connection")
}

announce() {
    local address=${url#unix:} user
    user=$(id -un)
    echo "pencild is serving at $url on $SLURMD_NODENAME; the token is in $PENCILD_CONNECTION_FILE"
    echo "To reach it at port 8080 of your own machine:"
    echo "  ssh -N -L 8080:${address#*://} -J $user@$SLURM_SUBMIT_HOST $user@$SLURMD_NODENAME"
    echo "To stop it: scancel --batch --signal=USR1 $SLURM_JOB_ID"
}

# Slurm runs a copy of this script, from which pencil-call cannot be found. The certificate need
# not name the address that pencild listens on.
call() {
    local to=("$url$1")
    [[ $url != unix:* ]] || to=(--unix-socket "${url#unix:}" "http://localhost$1")
    curl -sf --insecure --noproxy '*' --max-time 10 "${to[@]}" "${@:2}" \
        -H @<(jq -r '"Authorization: Bearer \(.token)"' <<<"$connection")
}

# A benchmark or an autotune could outlast the time limit. Cancelled, it keeps its finished cases.
stop_service() {
    local job
    # Not every launcher passes SIGUSR1 on, so it goes straight to rank 0, which is on this node.
    call /v1/shutdown -X POST >/dev/null || [[ ! -e $PENCILD_CONNECTION_FILE ]] ||
        kill -USR1 "$(jq .pid <<<"$connection")"
    for job in $(call '/v1/jobs?state=running' | jq -r '.jobs[].id'); do
        call "/v1/jobs/$job" -X DELETE >/dev/null
    done
}

# timeout passes the signal on to the client's children, and kills them all 30 s later.
run_client() {
    timeout --kill-after=30 0 "$@" </dev/null &
    local client=$!
    await "$client"
    if is_running "$client"; then
        echo "pencild.sbatch: out of time, or told to stop: ending the client" >&2
        kill "$client" || true
    fi
    reap "$client"
}

# A signal interrupts wait, so only the last one has the exit status.
reap() {
    while is_running "$1"; do wait "$1" || true; done
    wait "$1"
}

hash curl jq || fail "curl and jq are needed"
if (($#)); then
    [[ ! -f $1 || $1 == */* ]] || set -- "./$1" "${@:2}"
    [[ -x $(type -P -- "$1") ]] || fail "the client $1 is not an executable file"
fi
choose_launcher
choose_program
choose_connection_file

must_stop=false client_status=0 service_status=0
trap 'must_stop=true' USR1 TERM
start_service
announce
if (($#)); then run_client "$@" || client_status=$?; else await "$launcher"; fi
if is_running "$launcher"; then stop_service || true; fi
reap "$launcher" || service_status=$?
rm -f "$PENCILD_CONNECTION_FILE" # which a killed service leaves behind
exit $((client_status ? client_status : service_status))
