# Python follows the link, and so finds the package beside the script.
setup_dir = get_option('prefix') / get_option('datadir') / 'weft'
install_data('weft-setup', install_dir: setup_dir, install_mode: 'rwxr-xr-x')
install_subdir('weft_setup', install_dir: setup_dir, exclude_directories: '__pycache__')
install_symlink('weft-setup', install_dir: get_option('bindir'),
                pointing_to: setup_dir / 'weft-setup')

# `weft-setup selftest` runs this. It drives ports below the engine, so it sees private headers.
executable('weft-selftest', 'selftest/cable.c', 'selftest/checks.c', 'selftest/frames.c',
           'selftest/main.c', dependencies: weft_private, install: true)
