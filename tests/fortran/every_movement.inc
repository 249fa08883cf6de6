! The body of a test for one element type. It needs `dtype`, and pointers `a`, `b` and `work`.
call begin(dtype)
call ok(cudecompMalloc(handle=handle, grid_desc=grid, buffer=work, buffer_size=work_size))
call expect(lbound(work, 1) == 1 .and. size(work) == work_size, "as many elements as asked for")

call c_f_pointer(own_memory(pencil_size, dtype), a, [pencil_size])
call ok(cudecompMalloc(handle, grid, b, pencil_size))

! The program's memory and the library's take turns as the input.
call prepare(c_loc(a), x, c_loc(b), y, dtype)
call ok(cudecompTransposeXToY(handle=handle, grid_desc=grid, input=a, output=b, work=work, &
    dtype=dtype, input_halo_extents=x%halo_extents, output_halo_extents=y%halo_extents, &
    input_padding=x%padding, output_padding=y%padding, stream=own_stream()))
call expect_pencil(c_loc(b), y, dtype, "X to Y")
call prepare(c_loc(b), y, c_loc(a), z, dtype)
call ok(cudecompTransposeYToZ(handle=handle, grid_desc=grid, input=b, output=a, work=work, &
    dtype=dtype, input_halo_extents=y%halo_extents, output_halo_extents=z%halo_extents, &
    input_padding=y%padding, output_padding=z%padding, stream=own_stream()))
call expect_pencil(c_loc(a), z, dtype, "Y to Z")
call prepare(c_loc(a), z, c_loc(b), y, dtype)
call ok(cudecompTransposeZToY(handle=handle, grid_desc=grid, input=a, output=b, work=work, &
    dtype=dtype, input_halo_extents=z%halo_extents, output_halo_extents=y%halo_extents, &
    input_padding=z%padding, output_padding=y%padding, stream=own_stream()))
call expect_pencil(c_loc(b), y, dtype, "Z to Y")
call prepare(c_loc(b), y, c_loc(a), x, dtype)
call ok(cudecompTransposeYToX(handle=handle, grid_desc=grid, input=b, output=a, work=work, &
    dtype=dtype, input_halo_extents=y%halo_extents, output_halo_extents=x%halo_extents, &
    input_padding=y%padding, output_padding=x%padding, stream=own_stream()))
call expect_pencil(c_loc(a), x, dtype, "Y to X")

call ok(cudecompTransposeXToY(handle, grid, a, a, work, dtype, x%halo_extents, y%halo_extents, &
    x%padding, y%padding, own_stream()))
call expect_points(c_loc(a), y, dtype, "X to Y in place")
call ok(cudecompTransposeYToZ(handle, grid, a, a, CUDECOMP_WORKSPACE_AUTO, dtype, y%halo_extents, &
    z%halo_extents, y%padding, z%padding, own_stream()))
call expect_points(c_loc(a), z, dtype, "Y to Z in place")
call ok(cudecompTransposeZToY(handle, grid, a, a, work, dtype, z%halo_extents, y%halo_extents, &
    z%padding, y%padding, own_stream()))
call expect_points(c_loc(a), y, dtype, "Z to Y in place")
call ok(cudecompTransposeYToX(handle, grid, a, a, work, dtype, y%halo_extents, x%halo_extents, &
    y%padding, x%padding, own_stream()))
call expect_points(c_loc(a), x, dtype, "Y to X in place")

call store(c_loc(a), dtype, model(x, GDIMS, NOWHERE, NOWHERE))
call ok(cudecompUpdateHalosX(handle=handle, grid_desc=grid, input=a, work=work, dtype=dtype, &
    halo_extents=x%halo_extents, halo_periods=PERIODS, dim=2, padding=x%padding, &
    stream=own_stream()))
call expect_pencil(c_loc(a), x, dtype, "halos of X", along(2), PERIODS)
call store(c_loc(b), dtype, model(y, GDIMS, NOWHERE, NOWHERE))
call ok(cudecompUpdateHalosY(handle=handle, grid_desc=grid, input=b, work=work, dtype=dtype, &
    halo_extents=y%halo_extents, halo_periods=PERIODS, dim=3, padding=y%padding, &
    stream=own_stream()))
call expect_pencil(c_loc(b), y, dtype, "halos of Y", along(3), PERIODS)
call store(c_loc(a), dtype, model(z, GDIMS, NOWHERE, NOWHERE))
call ok(cudecompUpdateHalosZ(handle=handle, grid_desc=grid, input=a, work=work, dtype=dtype, &
    halo_extents=z%halo_extents, halo_periods=PERIODS, dim=1, padding=z%padding, &
    stream=own_stream()))
call expect_pencil(c_loc(a), z, dtype, "halos of Z", along(1), PERIODS)

call device_free(c_loc(a))
call ok(cudecompFree(handle, grid, b))
call ok(cudecompFree(handle=handle, grid_desc=grid, buffer=work))
call expect(associated(work), "the pointer to stay, as in cuDecomp")
call refused(cudecompFree(handle, grid, work), "a second free")
call ok(cudecompFinalize(handle))
