install_subdir('.', install_dir: docdir / 'config', exclude_files: 'meson.build',
               strip_directory: true)
