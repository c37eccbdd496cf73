install_subdir('.', install_dir: docdir, exclude_files: 'meson.build', exclude_directories: 'man',
               strip_directory: true)
install_man('man/weft-l3fwd.8', 'man/weft-rfc2544.8', 'man/weft-setup.8', 'man/weftctl.8')
