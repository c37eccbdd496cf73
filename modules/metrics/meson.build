sources += files('http.c', 'metrics.c', 'prometheus.c')
