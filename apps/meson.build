executable('weft-l3fwd', 'l3fwd/apply.c', 'l3fwd/host.c', 'l3fwd/main.c', 'l3fwd/options.c',
           dependencies: weft, install: true)
executable('weftctl', 'weftctl/main.c', dependencies: weft, install: true)
