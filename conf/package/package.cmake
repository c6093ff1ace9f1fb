# One description for the .deb and the RPM. Neither has a script, or owns cluster.yaml, what is
# generated from it, or the ledger; so removing or upgrading leaves them all, and starts nothing.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "let a Slurm cluster rent machines when jobs wait")
set(CPACK_PACKAGE_DESCRIPTION "\
Small programs behind Slurm's power saving, which start and delete machines
in Google Compute Engine, Amazon EC2, Azure and Kubernetes.")
set(CPACK_PACKAGE_CONTACT "The slurmburst developers")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_GENERATOR DEB RPM)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Not a dependency, since many sites build their own Slurm.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurmctld)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/conffiles)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_USER_FILELIST "%config(noreplace) /etc/logrotate.d/slurmburst")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /etc/logrotate.d /usr/libexec /usr/share/man
  /usr/share/man/man5 /usr/share/man/man8 /usr/share/bash-completion
  /usr/share/bash-completion/completions)

install(FILES ${CMAKE_CURRENT_LIST_DIR}/logrotate DESTINATION /etc/logrotate.d RENAME slurmburst)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(CPack)
