# What `cmake --install` and `cpack` deliver. The installed tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# cuDecomp's names go in folders that no compiler or loader searches by itself.
set(cudecomp_includedir ${CMAKE_INSTALL_INCLUDEDIR}/pencil-cudecomp)
set(cudecomp_libdir ${CMAKE_INSTALL_LIBDIR}/pencil-cudecomp)
set(cudecomp_prefix ${CMAKE_INSTALL_DATADIR}/pencil-cudecomp)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pencil)

# Clusters keep MPI outside the loader's default path.
set_target_properties(pencild pencil cudecomp PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# libpencil lies one folder up, or, in a folder from make-prefix, beside it.
set_target_properties(cudecomp PROPERTIES INSTALL_RPATH "$ORIGIN/..;$ORIGIN")

function(install_link name target destination)
  file(CREATE_LINK ${target} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${destination})
endfunction()

install(TARGETS pencild)
if(TARGET pencil-hdf5)
  set_target_properties(pencil-hdf5 PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS pencil-hdf5)
endif()
install(TARGETS pencil EXPORT pencil INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cudecomp EXPORT pencil LIBRARY DESTINATION ${cudecomp_libdir}
        INCLUDES DESTINATION ${cudecomp_includedir})
install_link(libcudecomp.so libcudecomp-pencil.so ${cudecomp_libdir})

# A compiled module suits one compiler only, so its source is always installed.
set(pkgconfig_modules pencil pencil-cudecomp)
install(FILES ${PROJECT_SOURCE_DIR}/api/fortran/cudecomp.F90 DESTINATION ${cudecomp_includedir})
# gfortran looks for no module in /usr/include, which pkg-config would also leave out.
set(pencil_moduledir ${CMAKE_INSTALL_INCLUDEDIR}/pencil-fort)
install(FILES ${PROJECT_SOURCE_DIR}/api/fortran/pencil.F90 DESTINATION ${pencil_moduledir})
if(PENCIL_HAS_FORTRAN)
  set_target_properties(cudecomp_fort pencil_fort PROPERTIES INSTALL_RPATH "$ORIGIN"
                        INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS cudecomp_fort LIBRARY DESTINATION ${cudecomp_libdir})
  install_link(libcudecomp_fort.so libcudecomp_fort-pencil.so ${cudecomp_libdir})
  install(FILES $<TARGET_PROPERTY:cudecomp_fort,Fortran_MODULE_DIRECTORY>/cudecomp.mod
          DESTINATION ${cudecomp_includedir})
  install(TARGETS pencil_fort)
  install(FILES $<TARGET_PROPERTY:pencil_fort,Fortran_MODULE_DIRECTORY>/pencil.mod
          DESTINATION ${pencil_moduledir})
  list(APPEND pkgconfig_modules pencil-cudecomp-fort pencil-fort)
endif()

# For builds that expect cuDecomp in one folder with include/ and lib/.
foreach(name include lib)
  file(RELATIVE_PATH target /${cudecomp_prefix} /${cudecomp_${name}dir})
  install_link(${name} ${target} ${cudecomp_prefix})
endforeach()
install(PROGRAMS make-prefix DESTINATION ${cudecomp_prefix})

set(PENCIL_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python client goes: under the prefix, or an absolute folder")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/api/python/pencild DESTINATION ${PENCIL_PYTHON_DIR}
        PATTERN __pycache__ EXCLUDE)

set(headers ${PROJECT_SOURCE_DIR}/api/include)
install(FILES ${headers}/pencil.h ${headers}/pencil_types.h ${headers}/pencil_fortran.h TYPE INCLUDE)
install(DIRECTORY ${headers}/cudecomp/ DESTINATION ${cudecomp_includedir})
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
configure_file(pencild.1.in pencild.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pencild.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(EXPORT pencil NAMESPACE pencil:: FILE pencil-targets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(pencil-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES pencil-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/pencil-config-version.cmake
        DESTINATION ${config_dir})

file(RELATIVE_PATH pkgconfig_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
foreach(name ${pkgconfig_modules})
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The pencild maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
# Loaded at run time or by the Python client, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libfftw3-double3, libfftw3-single3, python3-numpy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, gfortran, curl, jq, python3-tqdm")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
