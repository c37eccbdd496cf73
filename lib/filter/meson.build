sources += files('police.c')
