/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers for DPDK's telemetry socket, taken from the JSON of the `show` commands. */
#include <ctype.h>
#include <string.h>

#include "base/compat.h"
#include "cli/control.h"

static const struct topic {
	const char *name, *command, *member;
} topics[] = {
	{"totals", "stats show absolute", "totals"},
	{"drops", "stats show absolute", "drops"},
	{"ports", "stats show absolute", "ports"},
	{"stages", "stage show"},
};

/* Telemetry takes only letters, digits and '_' in a key, and has no fractions. */
static int add_number(struct rte_tel_data *data, const char *key, json_t *value)
{
	char name[RTE_TEL_MAX_STRING_LEN];

	snprintf(name, sizeof(name), "%s", key);
	for (char *c = name; *c; c++)
		if (!isascii(*c) || !isalnum(*c))
			*c = '_';
	return weft_telemetry_add(data, name,
				  json_is_integer(value)
					  ? (uint64_t)json_integer_value(value)
					  : (uint64_t)(json_real_value(value) + 0.5));
}

static int give_numbers(struct rte_tel_data *data, json_t *object)
{
	int status = object ? rte_tel_data_start_dict(data) : -ENOENT;
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (!status && json_is_number(value))
			status = add_number(data, key, value);
	return status;
}

/* Gives the numbers of the thing whose name is `wanted`, or without one, all the names. */
static int give_named(struct rte_tel_data *data, json_t *things, const char *wanted)
{
	int status = rte_tel_data_start_array(data, RTE_TEL_STRING_VAL);
	const char *name;
	json_t *thing;
	size_t i;

	json_object_foreach(things, name, thing)
		status = status ?: rte_tel_data_add_array_string(data, name);
	json_array_foreach(things, i, thing) {
		name = json_string_value(json_object_get(thing, "name"));
		if (wanted && strcmp(name, wanted) == 0)
			return give_numbers(data, thing);
		status = status ?: rte_tel_data_add_array_string(data, name);
	}
	return wanted ? give_numbers(data, json_object_get(things, wanted)) : status;
}

int weft_control_telemetry(struct weft_control *control, const char *command,
			   const char *parameters, struct rte_tel_data *data)
{
	const char *slash = strrchr(command, '/'), *name = slash ? slash + 1 : command;

	for (const struct topic *topic = topics; topic < topics + RTE_DIM(topics); topic++) {
		if (strcmp(topic->name, name) != 0)
			continue;

		json_t *answer = weft_control_query(control, topic->command);
		json_t *value = topic->member ? json_object_get(answer, topic->member) : answer;
		const bool is_flat =
			json_is_number(json_object_iter_value(json_object_iter(value)));
		const int status = !value    ? -ENOMEM
				   : is_flat ? give_numbers(data, value)
					     : give_named(data, value, parameters);

		json_decref(answer);
		return status;
	}
	return -ENOENT;
}
