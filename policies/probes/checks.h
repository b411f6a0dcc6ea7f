// A check is one CHECK line of the source that builtins.awk writes. This gives it inputs, and judges its result.
#pragma once
#include "numbers.h"

enum { INPUTS = 3, MOST_LANES = 16, MOST_CASES = 24 };

// As in builtins.cl.
typedef struct {
    char input[INPUTS][MOST_LANES * 8], result[MOST_LANES * 8];
} Slot;

typedef struct {
    Number input[INPUTS][MOST_LANES], expected[MOST_LANES];
    int input_count;
    char *expected_text;
} Case;

typedef struct {
    char *code;
    const Type *type, *result_type;
    int lanes, ulps;
    int mixes_cases; // Whether each lane takes another case, so that lanes which are mixed up show.
    Case cases[MOST_CASES];
    int case_count;
} Check;

// Repeats a list such as 1,2 to fill all lanes. Gives 0 if the type has no such values.
static int parse_lanes(const Type *type, char *list, Number *lanes) {
    int count = 0;
    for (char *word; (word = strsep(&list, ",")) && count < MOST_LANES;)
        if (!parse_number(type, word, &lanes[count++]))
            return 0;
    for (int lane = count; lane < MOST_LANES; lane++)
        lanes[lane] = lanes[lane - count];
    return 1;
}

// Reads "X Y Z = EXPECTED". Gives 0 if the check's types cannot hold it.
static int parse_case(const Check *check, char *text, Case *it) {
    char *inputs = strsep(&text, "=");
    *it = (Case){.expected_text = text + 1};
    for (char *word = strtok(inputs, " "); word && it->input_count < INPUTS; word = strtok(NULL, " ")) {
        Number *lanes = it->input[it->input_count++];
        if (!parse_lanes(check->type, word, lanes))
            return 0;
        if (check->type->kind == REAL && !holds_exactly(check->type, lanes->real))
            return 0;
    }
    return !check->result_type || parse_lanes(check->result_type, it->expected_text, it->expected);
}

// Reads "CHECK(SLOT, TYPE, LANES, RESULT, CODE) // ULPS CASE; CASE". A check that prints has no result type.
static void parse_check(char *line, Check *check, int is_of_group, int prints) {
    char type[16], lanes[4], result[16], *cases = strstr(line, ") // ");
    int code = 0;
    sscanf(line, " CHECK(%*d, %15[^,],%3[^,], %15[^,], %n", type, lanes, result, &code);
    *cases = 0;
    check->code = line + code;
    check->type = type_named(type);
    check->result_type = prints ? NULL : type_named(result);
    check->lanes = atoi(lanes) ? atoi(lanes) : 1;
    check->ulps = strtol(cases + strlen(") // "), &cases, 10);
    check->mixes_cases = !is_of_group && !prints && !strchr(cases, ',');
    check->case_count = 0;
    for (char *text; (text = strsep(&cases, ";")) && check->case_count < MOST_CASES;)
        check->case_count += parse_case(check, text, &check->cases[check->case_count]);
    if (!check->case_count) {
        fprintf(stderr, "error: builtins.txt has no case of %s for %s\n", type, check->code);
        exit(FAILED);
    }
}

static const Case *case_of(const Check *check, int round, int lane) {
    return &check->cases[(round + lane * check->mixes_cases) % check->case_count];
}

static void fill_slot(const Check *check, int round, Slot *slot) {
    // No case expects this pattern, so a result that is never stored is wrong.
    memset(slot, 0x5a, sizeof *slot);
    for (int input = 0; input < INPUTS; input++)
        for (int lane = 0; lane < check->lanes; lane++)
            store_number(check->type, case_of(check, round, lane)->input[input][lane],
                         slot->input[input] + lane * check->type->bytes);
}

static void print_call(const Check *check, const Case *it, int lane) {
    printf("error: %s, for %s", check->code, check->type->name);
    if (check->lanes > 1)
        printf("%d in lane %d", check->lanes, lane);
    for (int input = 0; input < it->input_count; input++) {
        printf(" %c=", "xyz"[input]);
        print_number(check->type, it->input[input][lane]);
    }
}

static int has_right_result(const Check *check, int round, const Slot *slot) {
    const Type *type = check->result_type;
    for (int lane = 0; lane < check->lanes; lane++) {
        const Case *it = case_of(check, round, lane);
        Number got = load_number(type, slot->result + lane * type->bytes);
        if (agrees(type, got, it->expected[lane], check->ulps))
            continue;
        print_call(check, it, lane);
        printf(": expected ");
        print_number(type, it->expected[lane]);
        printf(", got ");
        print_number(type, got);
        printf("\n");
        return 0;
    }
    return 1;
}

static int has_printed(const Check *check, int round, const char *printed) {
    const Case *it = case_of(check, round, 0);
    if (strstr(printed, it->expected_text))
        return 1;
    print_call(check, it, 0);
    printf(": expected %s, got %s\n", it->expected_text, printed);
    return 0;
}
