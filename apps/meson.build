l3fwd = executable('weft-l3fwd', 'l3fwd/apply.c', 'l3fwd/host.c', 'l3fwd/main.c', 'l3fwd/options.c',
                   'l3fwd/telemetry.c', dependencies: weft, install: true)
executable('weftctl', 'weftctl/main.c', 'weftctl/top.c', dependencies: weft, install: true)
install_data('weftctl/weftctl.bash', rename: 'weftctl',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
executable('weft-rfc2544', 'rfc2544/command.c', 'rfc2544/main.c', 'rfc2544/options.c',
           dependencies: weft, install: true)
foreach program : ['weft-l3fwd', 'weft-rfc2544', 'weft-setup']
  install_data('options.bash', rename: program,
               install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endforeach
