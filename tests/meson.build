cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

foreach folder : ['unit', 'bench', 'models', 'fuzz', 'stress']
  subdir(folder)
endforeach
