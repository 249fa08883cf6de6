! Replays what was recorded from NVIDIA's cuDecomp, whose numbers count from 0, through the module.
module recorded
  use pencils
  implicit none

  integer, parameter :: F64 = CUDECOMP_DOUBLE, LETTER_BEFORE_X = iachar("w")

  type(cudecompHandle) :: handle
  type(cudecompGridDesc) :: grid
  type(cudecompGridDescConfig) :: config
  type(cudecompPencilInfo) :: info(3)
  integer :: halo(3), padding(3)
  logical :: periodic(3)

  interface
    integer(c_int) function next_case() bind(c)
      import
    end function

    integer(c_int) function read_recorded(path, numbers, most) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), intent(inout) :: numbers(*)
      integer(c_int), value :: most
    end function

    integer(c_long) function crc32(start, words, bytes) bind(c)
      import
      integer(c_long), value :: start
      integer(c_int32_t), intent(in) :: words(*)
      integer(c_int), value :: bytes
    end function
  end interface

contains

  ! The first ranks replay each case that needs no more than there are.
  subroutine recorded_cases_match() bind(c)
    use mpi_f08
    integer, parameter :: CASES_UP_TO(8) = [5, 15, 23, 40, 40, 45, 45, 50] ! ranks
    type(MPI_Comm) :: comm
    integer :: ranks, needed, line, replayed
    character(len=20) :: scene

    replayed = 0
    do ranks = 1, world_size
      call MPI_Comm_split(MPI_COMM_WORLD, merge(1, 0, world_rank < ranks), world_rank, comm)
      if (world_rank < ranks) then
        call ok(cudecompInit(handle, comm))
        do line = 1, huge(line) - 1
          needed = next_case()
          if (needed == 0) exit
          if (needed /= ranks) cycle
          write (scene, "(a, i0)") "in line ", line
          call set_scene(trim(scene) // c_null_char)
          call replay(direct=mod(line, 2) == 0)
          replayed = replayed + 1
        end do
        call ok(cudecompFinalize(handle))
      end if
      call MPI_Comm_free(comm)
    end do
    call expect(world_rank > 0 .or. replayed == CASES_UP_TO(min(world_size, 8)), "every case")
  end subroutine

  function numbers(path, count)
    character(len=*), intent(in) :: path
    integer, intent(in) :: count
    integer(int64) :: numbers(count)
    call expect(read_recorded(path // c_null_char, numbers, count) == count, "a record of " // path)
  end function

  function of_pencil(axis, key, count)
    integer, intent(in) :: axis, count
    character(len=*), intent(in) :: key
    integer(int64) :: of_pencil(count)
    character(len=40) :: path
    write (path, "(*(g0))") "pencils/", world_rank, "/", achar(LETTER_BEFORE_X + axis), "/", key
    of_pencil = numbers(trim(path), count)
  end function

  subroutine read_case()
    integer(int64) :: gdims_dist(3)
    call ok(cudecompGridDescConfigSetDefaults(config))
    config%gdims = int(numbers("grid/gdims", 3))
    config%pdims = int(numbers("grid/pdims", 2))
    if (read_recorded("grid/gdims_dist" // c_null_char, gdims_dist, 3) == 3) then
      config%gdims_dist = int(gdims_dist)
    end if
    config%transpose_mem_order = reshape(int(numbers("grid/mem_order", 9)), [3, 3]) &
                                 - LETTER_BEFORE_X
    config%rank_order = merge(CUDECOMP_RANK_ORDER_COL_MAJOR, CUDECOMP_RANK_ORDER_ROW_MAJOR, &
                              all(numbers("grid/rank_order", 1) == iachar("c")))
    halo = int(numbers("halo", 3))
    padding = int(numbers("padding", 3))
    periodic = numbers("periodic", 3) == 1
  end subroutine

  subroutine replay(direct)
    logical, intent(in) :: direct
    real(real64), pointer, contiguous :: a(:), b(:), work(:)
    integer(int64) :: work_size, for_halos
    integer :: axis

    call read_case()
    config%transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL
    config%halo_comm_backend = CUDECOMP_HALO_COMM_MPI_BLOCKING
    if (direct) config%transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_DIRECT
    if (direct) config%halo_comm_backend = CUDECOMP_HALO_COMM_DIRECT
    call ok(cudecompGridDescCreate(handle, grid, config))
    call ok(cudecompGetTransposeWorkspaceSize(handle, grid, work_size))
    do axis = 1, 3
      call ok(cudecompGetPencilInfo(handle, grid, info(axis), axis, halo, padding))
      call check_geometry(axis, info(axis))
      call ok(cudecompGetHaloWorkspaceSize(handle, grid, axis, halo, for_halos))
      work_size = max(work_size, for_halos)
    end do
    call ok(cudecompMalloc(handle, grid, work, work_size))
    call c_f_pointer(own_memory(maxval(info%size), F64), a, [maxval(info%size)])
    call c_f_pointer(own_memory(maxval(info%size), F64), b, [maxval(info%size)])

    ! The recorded pencils have zeros in their margins.
    call store(c_loc(a), F64, max(model(info(1), config%gdims, NOWHERE, NOWHERE), 0.0_real64))
    call check_contents(1, a, work)
    call step(cudecompTransposeXToY, 2, a, b, work)
    call step(cudecompTransposeYToZ, 3, b, a, work)
    call step(cudecompTransposeZToY, 2, a, b, work)
    call step(cudecompTransposeYToX, 1, b, a, work)

    call device_free(c_loc(a))
    call device_free(c_loc(b))
    call ok(cudecompFree(handle, grid, work))
    call ok(cudecompGridDescDestroy(handle, grid))
  end subroutine

  subroutine check_geometry(axis, pencil)
    integer, intent(in) :: axis
    type(cudecompPencilInfo), intent(in) :: pencil
    integer(int64) :: start(3), points(3), extents(3)
    integer :: neighbors(2, 3), dim, side

    start = of_pencil(axis, "start", 3)
    points = of_pencil(axis, "count", 3)
    extents = of_pencil(axis, "shape", 3)
    call expect(all(pencil%order == of_pencil(axis, "order", 3) - LETTER_BEFORE_X), "the order")
    call expect(all(pencil%lo == start(pencil%order) + 1), "lo")
    call expect(all(pencil%hi == start(pencil%order) + points(pencil%order)), "hi")
    call expect(all(pencil%shape == extents(pencil%order)), "the shape")
    call expect(all(pencil%size == of_pencil(axis, "size", 1)), "the size")
    call expect(all(pencil%halo_extents == halo .and. pencil%padding == padding), "the margins")
    do dim = 1, 3
      do side = 1, 2
        call ok(cudecompGetShiftedRank(handle, grid, axis, dim, 2 * side - 3, periodic(dim), &
                                       neighbors(side, dim)))
      end do
    end do
    call expect(all([neighbors] == of_pencil(axis, "neighbors", 6)), "the neighbours")
  end subroutine

  subroutine step(transposition, axis, input, output, work)
    procedure(cudecompTransposeXToY) :: transposition
    integer, intent(in) :: axis
    real(real64), pointer, contiguous, intent(in) :: input(:), output(:), work(:)
    call store(c_loc(output), F64, spread(0.0_real64, 1, info(axis)%size))
    call ok(transposition(handle, grid, input, output, work, F64, halo, halo, padding, padding, &
                          own_stream()))
    call check_contents(axis, output, work)
  end subroutine

  subroutine check_contents(axis, pencil, work)
    integer, intent(in) :: axis
    real(real64), pointer, contiguous, intent(in) :: pencil(:), work(:)
    procedure(cudecompUpdateHalosX), pointer :: update
    integer :: dim

    call check_sum("crc32")
    update => cudecompUpdateHalosX
    if (axis == 2) update => cudecompUpdateHalosY
    if (axis == 3) update => cudecompUpdateHalosZ
    do dim = 1, 3
      call ok(update(handle, grid, pencil, work, F64, halo, periodic, dim, padding, own_stream()))
    end do
    call check_sum("crc32_halos")

  contains

    subroutine check_sum(key)
      character(len=*), intent(in) :: key
      integer(c_long) :: checksum
      checksum = crc32(0_c_long, fetched(c_loc(pencil), F64, info(axis)), 8 * int(info(axis)%size))
      call expect(all(checksum == of_pencil(axis, key, 1)), "the recorded " // key)
    end subroutine

  end subroutine

end module
