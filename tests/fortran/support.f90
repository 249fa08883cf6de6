! The helpers of ../library/support.c, and of c_side.c, for Fortran.
module support
  use cudecomp
  implicit none

  integer, parameter :: GDIMS(3) = [13, 10, 11]
  integer(c_int), bind(c) :: world_rank, world_size
  logical(c_bool), bind(c) :: on_gpu, several_gpus

  interface
    subroutine set_scene(text) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
    end subroutine

    subroutine fail_all(file, line, condition) bind(c)
      import
      character(kind=c_char), intent(in) :: file(*), condition(*)
      integer(c_int), value :: line
    end subroutine

    type(c_ptr) function device_alloc(bytes, managed) bind(c)
      import
      integer(c_size_t), value :: bytes
      logical(c_bool), value :: managed
    end function

    subroutine device_free(memory) bind(c)
      import
      type(c_ptr), value :: memory
    end subroutine

    integer(c_intptr_t) function own_stream() bind(c)
      import
    end function

    subroutine upload(to, from, bytes) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end subroutine

    subroutine download(to, from, bytes) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end subroutine

    subroutine delay_stream() bind(c)
    end subroutine

    subroutine finish_all_streams() bind(c)
    end subroutine
  end interface

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what
    if (.not. condition) call fail_all("tests/fortran" // c_null_char, 0, what // c_null_char)
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call expect(status == CUDECOMP_RESULT_SUCCESS, "success")
  end subroutine

  subroutine refused(status, what)
    integer, intent(in) :: status
    character(len=*), intent(in) :: what
    call expect(status == CUDECOMP_RESULT_INVALID_USAGE, "a refusal of " // what)
  end subroutine

  ! cudaMalloc's memory on a GPU.
  type(c_ptr) function own_memory(elements, dtype)
    integer(int64), intent(in) :: elements
    integer, intent(in) :: dtype
    own_memory = device_alloc(elements * element_bytes(dtype), .false._c_bool)
  end function

  pure integer function element_bytes(dtype)
    integer, intent(in) :: dtype
    integer, parameter :: sizes(CUDECOMP_DOUBLE_COMPLEX:CUDECOMP_FLOAT) = [16, 8, 8, 4]
    element_bytes = sizes(dtype)
  end function

  ! An uneven grid whose X, Y and Z pencils all differ in their memory order.
  type(cudecompGridDescConfig) function small_config() result(config)
    call ok(cudecompGridDescConfigSetDefaults(config))
    config%gdims = GDIMS
    config%pdims = process_grid()
    config%transpose_axis_contiguous = .true.
  end function

  ! 2 x 2 on four ranks, and 2 x 3 on six.
  function process_grid()
    integer :: process_grid(2)
    process_grid(1) = 2 - mod(world_size, 2)
    process_grid(2) = world_size / process_grid(1)
  end function

end module
