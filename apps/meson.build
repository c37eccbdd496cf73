executable('weft-l3fwd', 'l3fwd/apply.c', 'l3fwd/host.c', 'l3fwd/main.c', 'l3fwd/options.c',
           'l3fwd/telemetry.c', dependencies: weft, install: true)
executable('weftctl', 'weftctl/main.c', 'weftctl/top.c', dependencies: weft, install: true)
install_data('weftctl/weftctl.bash', rename: 'weftctl',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
