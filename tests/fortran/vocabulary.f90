! The module's constants, types, defaults and names.
module vocabulary
  use support
  implicit none

contains

  subroutine constants_and_names_are_cudecomps() bind(c)
    character(len=*), parameter :: TRANSPOSES(0:10) = [character(len=19) :: "ERROR", "MPI_P2P", &
        "MPI_P2P (pipelined)", "MPI_A2A", "NCCL", "NCCL (pipelined)", "NVSHMEM", &
        "NVSHMEM (pipelined)", "NVSHMEM_SM", "DIRECT", "ERROR"]
    character(len=*), parameter :: HALOS(0:7) = [character(len=18) :: "ERROR", "MPI", &
        "MPI (blocking)", "NCCL", "NVSHMEM", "NVSHMEM (blocking)", "DIRECT", "ERROR"]
    integer(int64) :: bytes
    integer :: i

    call expect_count_from(0, [CUDECOMP_RESULT_SUCCESS, CUDECOMP_RESULT_INVALID_USAGE, &
        CUDECOMP_RESULT_NOT_SUPPORTED, CUDECOMP_RESULT_INTERNAL_ERROR, CUDECOMP_RESULT_CUDA_ERROR, &
        CUDECOMP_RESULT_CUTENSOR_ERROR, CUDECOMP_RESULT_MPI_ERROR, CUDECOMP_RESULT_NCCL_ERROR, &
        CUDECOMP_RESULT_NVSHMEM_ERROR, CUDECOMP_RESULT_NVML_ERROR], "results")
    call expect_count_from(-4, [CUDECOMP_DOUBLE_COMPLEX, CUDECOMP_FLOAT_COMPLEX, CUDECOMP_DOUBLE, &
        CUDECOMP_FLOAT], "types")
    call expect_count_from(1, [CUDECOMP_TRANSPOSE_COMM_MPI_P2P, &
        CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL, CUDECOMP_TRANSPOSE_COMM_MPI_A2A, &
        CUDECOMP_TRANSPOSE_COMM_NCCL, CUDECOMP_TRANSPOSE_COMM_NCCL_PL, &
        CUDECOMP_TRANSPOSE_COMM_NVSHMEM, CUDECOMP_TRANSPOSE_COMM_NVSHMEM_PL, &
        CUDECOMP_TRANSPOSE_COMM_NVSHMEM_SM, CUDECOMP_TRANSPOSE_COMM_DIRECT], "transpose backends")
    call expect_count_from(1, [CUDECOMP_HALO_COMM_MPI, CUDECOMP_HALO_COMM_MPI_BLOCKING, &
        CUDECOMP_HALO_COMM_NCCL, CUDECOMP_HALO_COMM_NVSHMEM, CUDECOMP_HALO_COMM_NVSHMEM_BLOCKING, &
        CUDECOMP_HALO_COMM_DIRECT], "halo backends")
    call expect_count_from(0, [CUDECOMP_AUTOTUNE_GRID_TRANSPOSE, CUDECOMP_AUTOTUNE_GRID_HALO], &
        "grid modes")
    call expect_count_from(0, [CUDECOMP_RANK_ORDER_DEFAULT, CUDECOMP_RANK_ORDER_ROW_MAJOR, &
        CUDECOMP_RANK_ORDER_COL_MAJOR], "rank orders")

    do i = 0, ubound(TRANSPOSES, 1)
      call expect_name(cudecompTransposeCommBackendToString(comm_backend=i), trim(TRANSPOSES(i)))
    end do
    do i = 0, ubound(HALOS, 1)
      call expect_name(cudecompHaloCommBackendToString(comm_backend=i), trim(HALOS(i)))
    end do
    do i = CUDECOMP_DOUBLE_COMPLEX, CUDECOMP_FLOAT
      call ok(cudecompGetDataTypeSize(dtype=i, dtype_size=bytes))
      call expect(bytes == element_bytes(i), "a type's size")
    end do
  end subroutine

  subroutine expect_count_from(first, values, what)
    integer, intent(in) :: first, values(:)
    character(len=*), intent(in) :: what
    integer :: i
    call expect(all(values == [(first + i - 1, i=1, size(values))]), "cuDecomp's " // what)
  end subroutine

  subroutine expect_name(name, expected)
    character(len=*), intent(in) :: name, expected
    call expect(name == expected .and. len(name) == len(expected), "the name " // expected)
  end subroutine

  subroutine types_mirror_the_structs() bind(c)
    type(cudecompGridDescConfig), target :: c
    type(cudecompGridDescAutotuneOptions), target :: o
    type(cudecompPencilInfo), target :: p
    interface
      subroutine expect_c_layout(sizes, config, options, info) bind(c)
        import
        integer(c_size_t), intent(in) :: sizes(3)
        type(c_ptr), intent(in) :: config(8), options(21), info(7)
      end subroutine
    end interface

    call expect_c_layout([c_sizeof(c), c_sizeof(o), c_sizeof(p)], &
        [c_loc(c%gdims), c_loc(c%gdims_dist), c_loc(c%pdims), c_loc(c%rank_order), &
         c_loc(c%transpose_comm_backend), c_loc(c%transpose_axis_contiguous), &
         c_loc(c%transpose_mem_order(1, 2)), c_loc(c%halo_comm_backend)], &
        [c_loc(o%n_warmup_trials), c_loc(o%n_trials), c_loc(o%grid_mode), &
         c_loc(o%dtype), c_loc(o%allow_uneven_decompositions), c_loc(o%disable_mpi_backends), &
         c_loc(o%disable_nccl_backends), c_loc(o%disable_nvshmem_backends), &
         c_loc(o%skip_threshold), c_loc(o%autotune_transpose_backend), &
         c_loc(o%transpose_use_inplace_buffers), c_loc(o%transpose_op_weights), &
         c_loc(o%transpose_input_halo_extents(1, 2)), &
         c_loc(o%transpose_output_halo_extents(1, 2)), c_loc(o%transpose_input_padding(1, 2)), &
         c_loc(o%transpose_output_padding(1, 2)), c_loc(o%autotune_halo_backend), &
         c_loc(o%halo_extents), c_loc(o%halo_periods), c_loc(o%halo_axis), c_loc(o%halo_padding)], &
        [c_loc(p%shape), c_loc(p%lo), c_loc(p%hi), c_loc(p%order), c_loc(p%halo_extents), &
         c_loc(p%padding), c_loc(p%size)])
  end subroutine

  subroutine defaults_are_cudecomps() bind(c)
    type(cudecompGridDescConfig) :: config
    type(cudecompGridDescAutotuneOptions) :: options

    call ok(cudecompGridDescConfigSetDefaults(config=config))
    call expect(all([config%gdims, config%gdims_dist, config%pdims] == 0), "no sizes")
    call expect(all(config%transpose_mem_order == -1), "an unset order of -1")
    call expect(config%transpose_comm_backend == CUDECOMP_TRANSPOSE_COMM_MPI_P2P .and. &
                config%halo_comm_backend == CUDECOMP_HALO_COMM_MPI, "MPI backends")
    call ok(cudecompGridDescAutotuneOptionsSetDefaults(options=options))
    call expect(options%halo_axis == 1, "a halo_axis of 1")
    call expect(options%n_warmup_trials == 3 .and. options%n_trials == 5, "3 and 5 trials")
    call expect(options%dtype == CUDECOMP_DOUBLE, "doubles")
    call expect(logical(options%allow_uneven_decompositions), "uneven grids to be allowed")
  end subroutine

end module
