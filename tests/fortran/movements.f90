! Transposes and halo updates, with arguments in each form that solvers use.
module movements
  use pencils
  use mpi, only: MPI_COMM_WORLD
  implicit none

  logical, parameter :: PERIODS(3) = [.true., .false., .true.]
  integer, parameter :: F64 = CUDECOMP_DOUBLE

  type(cudecompHandle) :: handle
  type(cudecompGridDesc) :: grid
  type(cudecompPencilInfo) :: x, y, z ! no two have the same halos or padding
  integer(int64) :: pencil_size, work_size

contains

  ! Complex types go through MPI, and real ones through DIRECT.
  subroutine begin(dtype)
    integer, intent(in) :: dtype
    type(cudecompGridDescConfig) :: config
    integer(int64) :: for_halos
    integer :: axis

    call ok(cudecompInit(handle, MPI_COMM_WORLD))
    config = small_config()
    if (dtype == CUDECOMP_FLOAT .or. dtype == CUDECOMP_DOUBLE) then
      config%transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_DIRECT
      config%halo_comm_backend = CUDECOMP_HALO_COMM_DIRECT
    else
      config%transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL
      config%halo_comm_backend = CUDECOMP_HALO_COMM_MPI_BLOCKING
    end if
    call ok(cudecompGridDescCreate(handle, grid, config))
    x = pencil(1, [1, 2, 0], [0, 1, 3])
    y = pencil(2, [0, 1, 2], [2, 0, 1])
    z = pencil(3, [2, 0, 1], [1, 3, 0])
    pencil_size = max(x%size, y%size, z%size)
    call ok(cudecompGetTransposeWorkspaceSize(handle=handle, grid_desc=grid, &
                                              workspace_size=work_size))
    do axis = 1, 3
      call ok(cudecompGetHaloWorkspaceSize(handle=handle, grid_desc=grid, axis=axis, &
                                           halo_extents=[2, 2, 2], workspace_size=for_halos))
      work_size = max(work_size, for_halos)
    end do
  end subroutine

  type(cudecompPencilInfo) function pencil(axis, halo_extents, padding)
    integer, intent(in) :: axis
    integer, intent(in), optional :: halo_extents(3), padding(3)
    call ok(cudecompGetPencilInfo(handle, grid, pencil, axis, halo_extents, padding))
  end function

  pure function along(dim)
    integer, intent(in) :: dim
    logical :: along(3)
    along = [1, 2, 3] == dim
  end function

  subroutine moves_floats() bind(c)
    integer, parameter :: dtype = CUDECOMP_FLOAT
    real(real32), pointer, contiguous :: a(:), b(:), work(:)
    include "every_movement.inc"
  end subroutine

  subroutine moves_doubles() bind(c)
    integer, parameter :: dtype = CUDECOMP_DOUBLE
    real(real64), pointer, contiguous :: a(:), b(:), work(:)
    include "every_movement.inc"
  end subroutine

  subroutine moves_complex_floats() bind(c)
    integer, parameter :: dtype = CUDECOMP_FLOAT_COMPLEX
    complex(real32), pointer, contiguous :: a(:), b(:), work(:)
    include "every_movement.inc"
  end subroutine

  subroutine moves_complex_doubles() bind(c)
    integer, parameter :: dtype = CUDECOMP_DOUBLE_COMPLEX
    complex(real64), pointer, contiguous :: a(:), b(:), work(:)
    include "every_movement.inc"
  end subroutine

  ! Without a stream, calls go to the default one, which does not wait for the test's.
  subroutine optional_arguments_may_be_absent() bind(c)
    integer, parameter :: WIDTHS(3) = [1, 2, 1]
    real(real64), pointer, contiguous :: a(:), b(:), work(:)

    call begin(F64)
    call ok(cudecompMalloc(handle, grid, a, 2 * pencil_size))
    call ok(cudecompMalloc(handle, grid, b, 2 * pencil_size))
    call ok(cudecompMalloc(handle, grid, work, work_size))

    call given(pencil(1), pencil(2))
    call ok(cudecompTransposeXToY(handle, grid, a, b, work, F64))
    call ok(cudecompTransposeYToZ(handle, grid, b, b, work, F64))
    call ok(cudecompTransposeZToY(handle, grid, b, a, work, F64))
    call ok(cudecompTransposeYToX(handle, grid, a, b, work, F64))
    call gives(pencil(1), "a cycle without margins")

    call given(pencil(1, halo_extents=WIDTHS), pencil(2))
    call ok(cudecompTransposeXToY(handle, grid, a, b, work, F64, input_halo_extents=WIDTHS))
    call gives(pencil(2), "input halos alone")
    call given(pencil(2), pencil(3, halo_extents=WIDTHS))
    call ok(cudecompTransposeYToZ(handle, grid, a, b, work, F64, output_halo_extents=WIDTHS))
    call gives(pencil(3, halo_extents=WIDTHS), "output halos alone")
    call given(pencil(3, padding=WIDTHS), pencil(2))
    call ok(cudecompTransposeZToY(handle, grid, a, b, work, F64, input_padding=WIDTHS))
    call gives(pencil(2), "input padding alone")
    call given(pencil(2), pencil(1, padding=WIDTHS))
    call ok(cudecompTransposeYToX(handle, grid, a, b, work, F64, output_padding=WIDTHS))
    call gives(pencil(1, padding=WIDTHS), "output padding alone")

    call given(pencil(1, WIDTHS), x)
    call ok(cudecompUpdateHalosX(handle, grid, a, work, F64, WIDTHS, PERIODS, 3))
    call updates(pencil(1, WIDTHS), 3)
    call given(pencil(2, WIDTHS), x)
    call ok(cudecompUpdateHalosY(handle, grid, a, work, F64, WIDTHS, PERIODS, 1))
    call updates(pencil(2, WIDTHS), 1)
    call given(pencil(3, WIDTHS), x)
    call ok(cudecompUpdateHalosZ(handle, grid, a, work, F64, WIDTHS, PERIODS, 2))
    call updates(pencil(3, WIDTHS), 2)
    call ok(cudecompFinalize(handle))

  contains

    subroutine given(from, to)
      type(cudecompPencilInfo), intent(in) :: from, to
      call prepare(c_loc(a), from, c_loc(b), to, F64)
      call finish_all_streams()
    end subroutine

    subroutine gives(to, what)
      type(cudecompPencilInfo), intent(in) :: to
      character(len=*), intent(in) :: what
      call finish_all_streams()
      call expect_pencil(c_loc(b), to, F64, what)
    end subroutine

    subroutine updates(info, dim)
      type(cudecompPencilInfo), intent(in) :: info
      integer, intent(in) :: dim
      call finish_all_streams()
      call expect_pencil(c_loc(a), info, F64, "halos without padding", along(dim), PERIODS)
    end subroutine

  end subroutine

  ! A GPU's array must reach C as its own address: a copy made on the way would crash. Here such a
  ! copy shows on a CPU too, since each array is declared shorter than the pencil that it starts.
  subroutine arrays_pass_as_bare_addresses() bind(c)
    real(real64), pointer :: a(:, :, :), b(:, :)
    real(real64), pointer, contiguous :: pool(:)
    complex(real64), pointer, contiguous :: work(:)
    type(c_ptr) :: memory

    call begin(F64)
    call ok(cudecompMalloc(handle, grid, work, (work_size + 1) / 2))
    memory = own_memory(2 * pencil_size + 5, F64)
    call c_f_pointer(memory, pool, [2 * pencil_size + 5])
    a(1:2, 1:1, 1:2) => pool
    b(1:2, 1:2) => pool(pencil_size + 2:)

    call prepare(c_loc(a), x, c_loc(b), y, F64)
    call ok(cudecompTransposeXToY(handle, grid, a, b, work, F64, x%halo_extents, y%halo_extents, &
        x%padding, y%padding, own_stream()))
    call expect_pencil(c_loc(b), y, F64, "pointers that are not declared contiguous")
    call pass_on(a, b)
    call pass_on_without_sizes(pool, pool(pencil_size + 2:))
    call device_free(memory)
    call ok(cudecompFinalize(handle))

  contains

    subroutine pass_on(u, v)
      real(real64), intent(inout) :: u(0:, 0:, 0:), v(:, :)
      call prepare(c_loc(a), x, c_loc(b), y, F64)
      call ok(cudecompTransposeXToY(handle, grid, u, v, work, F64, x%halo_extents, &
          y%halo_extents, x%padding, y%padding, own_stream()))
      call expect_pencil(c_loc(b), y, F64, "assumed-shape arrays")

      call prepare(c_loc(b), y, c_loc(a(2, 1, 1)), x, F64)
      call ok(cudecompTransposeYToX(handle, grid, v(1, 1), u(1, 0, 0), work(1), F64, &
          y%halo_extents, x%halo_extents, y%padding, x%padding, own_stream()))
      call ok(cudecompUpdateHalosX(handle, grid, u(1, 0, 0), work(1), F64, x%halo_extents, &
          PERIODS, 1, x%padding, own_stream()))
      call expect_pencil(c_loc(a(2, 1, 1)), x, F64, "elements as start addresses", along(1), &
          PERIODS)
    end subroutine

    subroutine pass_on_without_sizes(u, v)
      real(real64), intent(inout) :: u(3, *), v(*)
      call prepare(c_loc(a), x, c_loc(b), y, F64)
      call ok(cudecompTransposeXToY(handle, grid, u, v, work, F64, x%halo_extents, &
          y%halo_extents, x%padding, y%padding, own_stream()))
      call expect_pencil(c_loc(b), y, F64, "assumed-size arrays")
    end subroutine

  end subroutine

  subroutine one_ranks_mistake_fails_on_all() bind(c)
    ! In bytes, the last two would wrap around to 16.
    integer(int64), parameter :: BAD_SIZES(4) = [0_int64, -1_int64, 2_int64**60 + 1, &
                                                 1 - 2_int64**60]
    complex(real64), pointer, contiguous :: work(:)
    integer :: i

    call begin(F64)
    nullify (work)
    do i = 1, size(BAD_SIZES)
      call refused(cudecompMalloc(handle, grid, work, merge(BAD_SIZES(i), 1_int64, &
                                                            world_rank == 0)), "a size")
      call expect(.not. associated(work), "no memory")
    end do
    call ok(cudecompFree(handle, grid, work))
    call ok(cudecompMalloc(handle, grid, work, work_size + pencil_size))
    call refused(cudecompUpdateHalosX(handle, grid, work(work_size + 1), work, F64, [1, 1, 1], &
                                      PERIODS, min(world_rank, 1)), "a dim of 0")
    call refused(cudecompTransposeXToY(handle, grid, work(::merge(2, 1, world_rank == 0)), work, &
                                       work(pencil_size + 1), F64), "a section with gaps")
    call ok(cudecompFinalize(handle))
  end subroutine

end module
