! Handles, configurations, tuning and geometry, where Fortran's numbering differs from C's.
module descriptors
  use support
  use mpi, only: WORLD => MPI_COMM_WORLD
  implicit none

  ! As CaNS does; this would not compile if the module had the name too.
  integer, parameter :: CUDECOMP_RANK_NULL = -1

contains

  subroutine takes_an_integer_communicator() bind(c)
    use mpi
    type(cudecompHandle) :: handle
    integer :: half, ranks, error
    call MPI_Comm_split(MPI_COMM_WORLD, mod(world_rank, 2), -world_rank, half, error)
    call MPI_Comm_size(half, ranks, error)
    call ok(cudecompInit(handle=handle, comm=half))
    call expect_reversed_half(handle, ranks)
    call MPI_Comm_free(half, error)
  end subroutine

  subroutine takes_an_mpi_f08_communicator() bind(c)
    use mpi_f08
    type(cudecompHandle) :: handle
    type(MPI_Comm) :: half
    integer :: ranks
    call MPI_Comm_split(MPI_COMM_WORLD, mod(world_rank, 2), -world_rank, half)
    call MPI_Comm_size(half, ranks)
    call ok(cudecompInit(handle=handle, comm=half))
    call expect_reversed_half(handle, ranks)
    call MPI_Comm_free(half)
  end subroutine

  subroutine expect_reversed_half(handle, ranks)
    type(cudecompHandle), intent(in) :: handle
    integer, intent(in) :: ranks
    type(cudecompGridDescConfig) :: config
    type(cudecompGridDesc) :: grid
    integer :: rank
    config = small_config()
    config%pdims = [ranks, 1]
    call ok(cudecompGridDescCreate(handle, grid, config))
    call ok(cudecompGetShiftedRank(handle, grid, 1, 2, 0, .false., rank))
    call expect(rank == ranks - 1 - world_rank / 2, "the rank in the given communicator")
    call ok(cudecompGridDescDestroy(handle=handle, grid_desc=grid))
    call refused(cudecompGridDescDestroy(handle, grid), "a destroyed descriptor")
    call ok(cudecompFinalize(handle=handle))
    call refused(cudecompFinalize(handle), "a finalized handle")
  end subroutine

  subroutine geometry_counts_from_one() bind(c)
    integer, parameter :: ORDERS(3, 3) = reshape([3, 1, 2, 2, 1, 3, 1, 3, 2], [3, 3])
    type(cudecompHandle) :: handle
    type(cudecompGridDesc) :: grid
    type(cudecompGridDescConfig) :: config, returned
    type(cudecompPencilInfo) :: info
    integer :: row, column, rank

    call ok(cudecompInit(handle, WORLD))
    config = small_config()
    config%gdims = [5, 4 * config%pdims(1), 3 * config%pdims(2)]
    config%transpose_mem_order = ORDERS
    call ok(cudecompGridDescCreate(config=config, grid_desc=grid, handle=handle))
    call ok(cudecompGetGridDescConfig(config=returned, grid_desc=grid, handle=handle))
    call expect(all(config%transpose_mem_order == ORDERS), "the order to stay")
    call expect(all(returned%transpose_mem_order == ORDERS), "the order to come back")
    row = world_rank / config%pdims(2)
    column = mod(world_rank, config%pdims(2))

    call ok(cudecompGetPencilInfo(handle=handle, grid_desc=grid, pencil_info=info, axis=1))
    call expect(all(info%order == [3, 1, 2]) .and. all(info%shape == [3, 5, 4]), "z, x, y")
    call expect(all(info%lo == [3 * column + 1, 1, 4 * row + 1]), "lo from 1")
    call expect(all(info%hi == [3 * column + 3, 5, 4 * row + 4]), "an inclusive hi")
    call ok(cudecompGetPencilInfo(handle, grid, info, 1, padding=[1, 2, 3]))
    call expect(all(info%shape == [6, 6, 6]) .and. all(info%halo_extents == 0), "padding alone")
    call ok(cudecompGetPencilInfo(handle, grid, info, 1, halo_extents=[1, 2, 3]))
    call expect(all(info%shape == [9, 7, 8]) .and. info%size == 9 * 7 * 8, "halos alone")

    call ok(cudecompGetShiftedRank(handle=handle, grid_desc=grid, axis=1, dim=3, displacement=-1, &
                                   periodic=.false., shifted_rank=rank))
    call expect(rank == merge(CUDECOMP_RANK_NULL, world_rank - 1, column == 0), "a neighbour")
    call ok(cudecompFinalize(handle))
  end subroutine

  ! By default CaNS leaves everything to tuning, and then makes more descriptors from the result.
  subroutine tunes_as_cans_does() bind(c)
    type(cudecompHandle) :: handle
    type(cudecompGridDesc) :: for_poisson, for_halos
    type(cudecompGridDescConfig) :: config, poisson
    type(cudecompGridDescAutotuneOptions) :: options
    type(cudecompPencilInfo) :: info

    call ok(cudecompInit(handle, WORLD))
    call ok(cudecompGridDescConfigSetDefaults(config))
    config%gdims = [18, 14, 12]
    config%gdims_dist = [16, 12, 12]
    config%transpose_axis_contiguous = [.true., .true., .false.]
    config%transpose_comm_backend = 0
    call ok(cudecompGridDescAutotuneOptionsSetDefaults(options))
    options%n_warmup_trials = 1
    options%n_trials = 1
    options%autotune_transpose_backend = .true.
    options%disable_nccl_backends = .true.
    options%disable_nvshmem_backends = .true.
    call ok(cudecompGridDescCreate(handle, for_poisson, config, options=options))
    call expect(product(config%pdims) == world_size, "a tuned process grid")
    call expect(any(config%transpose_comm_backend == [1, 2, 3]), "a number that cuDecomp has")
    call expect(all(config%transpose_mem_order == 0), "an unset order of 0")
    call ok(cudecompGetGridDescConfig(handle, for_poisson, poisson))
    call expect(all(poisson%pdims == config%pdims), "the tuned grid to come back")
    call expect(all(poisson%transpose_mem_order == 0), "an unset order of 0 to come back")

    config%gdims = config%gdims_dist
    config%transpose_axis_contiguous = .false.
    config%halo_comm_backend = 0
    options%autotune_transpose_backend = .false.
    options%autotune_halo_backend = .true.
    options%halo_extents = 1
    options%halo_periods = [.true., .true., .false.]
    options%halo_axis = 3
    call ok(cudecompGridDescCreate(handle, for_halos, config, options))
    call expect(options%halo_axis == 3, "unchanged options")
    call expect(all(config%pdims == poisson%pdims), "the same process grid")
    call expect(any(config%halo_comm_backend == [1, 2]), "a number that cuDecomp has for halos")

    call ok(cudecompGetPencilInfo(handle, for_poisson, info, 2))
    call expect(all(info%order == [2, 3, 1]), "a contiguous y")
    call ok(cudecompGetPencilInfo(handle, for_halos, info, 2))
    call expect(all(info%order == [1, 2, 3]), "the returned order to count as unset")
    call ok(cudecompFinalize(handle))
  end subroutine

  subroutine numbers_from_zero_are_refused() bind(c)
    type(cudecompHandle) :: handle
    type(cudecompGridDesc) :: grid
    type(cudecompGridDescConfig) :: config
    type(cudecompGridDescAutotuneOptions) :: options
    type(cudecompPencilInfo) :: info
    integer(int64) :: elements
    integer :: bad, rank

    call ok(cudecompInit(handle, WORLD))
    config = small_config()
    config%transpose_mem_order = spread([0, 1, 2], 2, 3)
    call refused(cudecompGridDescCreate(handle, grid, config), "an order from 0")
    call expect(all(config%transpose_mem_order(:, 1) == [0, 1, 2]), "a refused config to stay")
    config = small_config()
    call ok(cudecompGridDescAutotuneOptionsSetDefaults(options))
    options%autotune_halo_backend = .true.
    options%halo_extents = 1
    options%halo_axis = 0
    call refused(cudecompGridDescCreate(handle, grid, config, options), "halo_axis")

    call ok(cudecompGridDescCreate(handle, grid, config))
    do bad = 0, 4, 4
      call refused(cudecompGetPencilInfo(handle, grid, info, bad), "axis")
      call refused(cudecompGetHaloWorkspaceSize(handle, grid, bad, [1, 1, 1], elements), "axis")
      call refused(cudecompGetShiftedRank(handle, grid, bad, 1, 1, .true., rank), "axis")
      call refused(cudecompGetShiftedRank(handle, grid, 1, bad, 1, .true., rank), "dim")
    end do
    call ok(cudecompFinalize(handle))
  end subroutine

end module
