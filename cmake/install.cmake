# `cmake --install`, and `cpack` for a .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS tlbench)
install(TARGETS tl_library EXPORT tlbench INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tlbench TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)

# Both kinds of package file find the prefix from where they lie, so an installation can be moved.
set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/tlbench)
install(EXPORT tlbench NAMESPACE tlbench:: FILE tlbench-config.cmake DESTINATION ${cmake_files})
write_basic_package_version_file(${generated}/tlbench-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${generated}/tlbench-config-version.cmake DESTINATION ${cmake_files})

file(RELATIVE_PATH libdir_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/tlbench.pc.in ${generated}/tlbench.pc @ONLY)
install(FILES ${generated}/tlbench.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# These are made from the tables of commands and options, so they cannot drift from the flags.
add_executable(tl_write_manual packaging/manual.c packaging/man_page.c packaging/completion.c)
target_link_libraries(tl_write_manual PRIVATE tl_cli)
set(manual ${generated}/tlbench.1 ${generated}/tlbench.bash ${generated}/_tlbench)
add_custom_command(OUTPUT ${manual} COMMAND tl_write_manual ${generated} DEPENDS tl_write_manual)
add_custom_target(tl_manual ALL DEPENDS ${manual})
install(FILES ${generated}/tlbench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/tlbench.bash RENAME tlbench
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${generated}/_tlbench DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tlbench developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Compiles logic formulas and tensor equations to einsum graphs, then optimizes,
runs, verifies and times them on the CPU or an NVIDIA GPU. This package has the
command, the C library and its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
