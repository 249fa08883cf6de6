! Usage: test_fortran [--cuda] [TEST...], under mpirun, in the repository's root.
program test_fortran
  use vocabulary
  use descriptors
  use movements, only: moves_floats, moves_doubles, moves_complex_floats, moves_complex_doubles, &
      optional_arguments_may_be_absent, arrays_pass_as_bare_addresses, &
      one_ranks_mistake_fails_on_all
  use pencil_module
  use recorded, only: recorded_cases_match
  implicit none

  type, bind(c) :: test
    type(c_ptr) :: name
    type(c_funptr) :: run
  end type

  interface
    integer(c_int) function run_tests(argc, argv, tests, count) bind(c)
      import
      integer(c_int), value :: argc, count
      type(c_ptr), intent(in) :: argv(*)
      type(test), intent(in) :: tests(*)
    end function
  end interface

  character(kind=c_char, len=4096), target :: strings(64)
  character(len=4095) :: argument
  type(c_ptr) :: argv(0:32)
  integer :: used, argc, status

  used = 0
  argv = c_null_ptr
  do argc = 0, min(command_argument_count(), 31)
    call get_command_argument(argc, argument)
    argv(argc) = c_string(trim(argument))
  end do
  call run([ &
      test(c_string("constants_and_names_are_cudecomps"), &
           c_funloc(constants_and_names_are_cudecomps)), &
      test(c_string("types_mirror_the_structs"), c_funloc(types_mirror_the_structs)), &
      test(c_string("pencil_fields_move"), c_funloc(pencil_fields_move)), &
      test(c_string("pencil_fields_transform"), c_funloc(pencil_fields_transform)), &
      test(c_string("pencil_fields_are_solved"), c_funloc(pencil_fields_are_solved)), &
      test(c_string("pencil_mistakes_are_refused"), c_funloc(pencil_mistakes_are_refused)), &
      test(c_string("defaults_are_cudecomps"), c_funloc(defaults_are_cudecomps)), &
      test(c_string("takes_an_integer_communicator"), c_funloc(takes_an_integer_communicator)), &
      test(c_string("takes_an_mpi_f08_communicator"), c_funloc(takes_an_mpi_f08_communicator)), &
      test(c_string("geometry_counts_from_one"), c_funloc(geometry_counts_from_one)), &
      test(c_string("tunes_as_cans_does"), c_funloc(tunes_as_cans_does)), &
      test(c_string("numbers_from_zero_are_refused"), c_funloc(numbers_from_zero_are_refused)), &
      test(c_string("moves_floats"), c_funloc(moves_floats)), &
      test(c_string("moves_doubles"), c_funloc(moves_doubles)), &
      test(c_string("moves_complex_floats"), c_funloc(moves_complex_floats)), &
      test(c_string("moves_complex_doubles"), c_funloc(moves_complex_doubles)), &
      test(c_string("optional_arguments_may_be_absent"), &
           c_funloc(optional_arguments_may_be_absent)), &
      test(c_string("arrays_pass_as_bare_addresses"), c_funloc(arrays_pass_as_bare_addresses)), &
      test(c_string("one_ranks_mistake_fails_on_all"), c_funloc(one_ranks_mistake_fails_on_all)), &
      test(c_string("recorded_cases_match"), c_funloc(recorded_cases_match))])

contains

  subroutine run(tests)
    type(test), intent(in) :: tests(:)
    status = run_tests(argc, argv, tests, size(tests))
    if (status /= 0) stop status
  end subroutine

  type(c_ptr) function c_string(text)
    character(len=*), intent(in) :: text
    used = used + 1
    strings(used) = text // c_null_char
    c_string = c_loc(strings(used)(1:1))
  end function

end program
