/* SPDX-License-Identifier: BSD-3-Clause */
/* What all fuzz targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* The one file name that opens while an input runs. It reads as what confine_file() was given. */
#define FUZZ_FILE "data"

#define demand(condition, ...) \
	((condition) ? (void)0 : (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), abort()))

/* Each target defines this. Meanwhile, its thread can open no socket and no other file. */
void fuzz(const uint8_t *data, size_t size);
/* And this, if it has something to set up first. */
void fuzz_prepare(void) __attribute__((weak));

void confine_file(const void *data, size_t size);
