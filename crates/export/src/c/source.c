$header
/* The model is a list of instructions over the slots of a frame of floats. A list, unlike a
 * statement for each operation, compiles in a moment however large the model is. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef $word $name_word;

/* Weights and other numbers. The matrices among them are row-major. */
static const float $name_constants[] = {$constants};

static const $name_word $name_step_code[] = {$step_code};
static const $name_word $name_step_results[] = {$step_results};

/* The Jacobian: a forward pass, and then a backward pass for each row. */
static const $name_word $name_forward_code[] = {$forward_code};
static const $name_word $name_backward_code[] = {$backward_code};
static const $name_word $name_backward_results[] = {$backward_results};

/* Each instruction is a number that says what to do, a count of items, some parameters, and the
 * items. The functions below run one, from its count on, and return the next. */

/* Parameter: the number of terms. Item: the terms, and then their sum. */
static const $name_word *$name_sum(const $name_word *at, float *frame)
{
    size_t count = at[0], terms = at[1], i;
    for (at += 2; count > 0; count--, at += terms + 1) {
        float sum = 0.0f;
        for (i = 0; i < terms; i++) sum += frame[at[i]];
        frame[at[terms]] = sum;
    }
    return at;
}

/* Parameters: a matrix's start, rows and columns. Item: a row vector, and then its product with
 * the matrix. Columns are taken eight at a time, in a form that compilers vectorise. The last
 * eight may reach past the matrix into other constants, and those sums are dropped. */
static const $name_word *$name_dense(const $name_word *at, float *frame)
{
    const float *matrix = $name_constants + at[1];
    size_t count = at[0], rows = at[2], columns = at[3], first, row, i;
    for (at += 4; count > 0; count--, at += rows + columns) {
        for (first = 0; first < columns; first += 8) {
            float low[4] = {0.0f, 0.0f, 0.0f, 0.0f}, high[4] = {0.0f, 0.0f, 0.0f, 0.0f}, sums[8];
            for (row = 0; row < rows; row++) {
                const float input = frame[at[row]], *weights = matrix + row * columns + first;
                for (i = 0; i < 4; i++) {
                    low[i] += input * weights[i];
                    high[i] += input * weights[4 + i];
                }
            }
            for (i = 0; i < 4; i++) {
                sums[i] = low[i];
                sums[4 + i] = high[i];
            }
            for (i = 0; i < 8 && first + i < columns; i++) frame[at[rows + first + i]] = sums[i];
        }
    }
    return at;
}

/* Parameters: as above. Item: an index, and then that row of the matrix. NaN takes the first. */
static const $name_word *$name_lookup(const $name_word *at, float *frame)
{
    const float *matrix = $name_constants + at[1];
    size_t count = at[0], rows = at[2], columns = at[3], i;
    for (at += 4; count > 0; count--, at += 1 + columns) {
        const float index = frame[at[0]];
        const size_t row = index >= (float)rows ? rows - 1 : index > 0.0f ? (size_t)index : 0;
        for (i = 0; i < columns; i++) frame[at[1 + i]] = matrix[row * columns + i];
    }
    return at;
}

/* Parameter: a bit for each operand that is among the constants. Item: the operands, which the
 * expression knows as X(0) to X(2), and then the result. */
#define X(operand) sources[operand][at[operand]]
#define MAP(operands, expression) \
    { \
        const float *sources[operands]; \
        size_t count = at[0], i; \
        for (i = 0; i < operands; i++) sources[i] = (at[1] >> i) & 1u ? $name_constants : frame; \
        for (at += 2; count > 0; count--, at += operands + 1) frame[at[operands]] = expression; \
    }

static void $name_run(const $name_word *at, float *frame)
{
    for (;;) {
        switch (*at++) {
        case 1: at = $name_sum(at, frame); break;
        case 2: at = $name_dense(at, frame); break;
        case 3: at = $name_lookup(at, frame); break;
$cases        default: return;
        }
    }
}

#undef MAP
#undef X

/* The model takes positions that are measured from these. */
static const float $name_datum[] = {$datum};

/* The same in full precision, together with what the step does not depend on: whole turns, and
 * the position of a body that behaves alike everywhere. */
static void $name_origin(const double *state, double *origin)
{
    (void)state;
$origin}

/* A frame starts with the state and the ports. */
static void $name_load(const float *state, const float *ports, float *frame)
{
    int i;
    for (i = 0; i < $NAME_STATE_WIDTH; i++) frame[i] = state[i] - $name_datum[i];
    for (i = 0; i < $NAME_PORT_WIDTH; i++) frame[$NAME_STATE_WIDTH + i] = ports[i];
}

/* Also writes the origin that it has subtracted. */
static void $name_load_double(const double *state, const double *ports, double *origin, float *frame)
{
    int i;
    $name_origin(state, origin);
    for (i = 0; i < $NAME_STATE_WIDTH; i++) frame[i] = (float)(state[i] - origin[i]);
    for (i = 0; i < $NAME_PORT_WIDTH; i++) frame[$NAME_STATE_WIDTH + i] = (float)ports[i];
}

/* After the forward pass, computes one row of the Jacobian. */
static void $name_sweep(int row, float *frame)
{
    float *seeds = frame + $NAME_STATE_WIDTH + $NAME_PORT_WIDTH;
    int i;
    for (i = 0; i < $NAME_STATE_WIDTH; i++) seeds[i] = i == row ? 1.0f : 0.0f;
    $name_run($name_backward_code, frame);
}

void $name_step(const float *state, const float *ports, float *next_state)
{
    float frame[$step_slots];
    int i;
    $name_load(state, ports, frame);
    $name_run($name_step_code, frame);
    for (i = 0; i < $NAME_STATE_WIDTH; i++) {
        next_state[i] = frame[$name_step_results[i]] + $name_datum[i];
    }
}

void $name_step_double(const double *state, const double *ports, double *next_state)
{
    double origin[$NAME_STATE_WIDTH];
    float frame[$step_slots];
    int i;
    $name_load_double(state, ports, origin, frame);
    $name_run($name_step_code, frame);
    for (i = 0; i < $NAME_STATE_WIDTH; i++) {
        next_state[i] = (double)frame[$name_step_results[i]] + origin[i];
    }
}

void $name_jacobian(const float *state, const float *ports, float *by_state, float *by_ports)
{
    float frame[$jacobian_slots];
    int row, i;
    $name_load(state, ports, frame);
    $name_run($name_forward_code, frame);
    for (row = 0; row < $NAME_STATE_WIDTH; row++) {
        const $name_word *slot = $name_backward_results;
        $name_sweep(row, frame);
        for (i = 0; by_state && i < $NAME_STATE_WIDTH; i++) *by_state++ = frame[slot[i]];
        slot += $NAME_STATE_WIDTH;
        for (i = 0; by_ports && i < $NAME_PORT_WIDTH; i++) *by_ports++ = frame[slot[i]];
    }
}

void $name_jacobian_double(const double *state, const double *ports, double *by_state,
                           double *by_ports)
{
    double origin[$NAME_STATE_WIDTH];
    float frame[$jacobian_slots];
    int row, i;
    $name_load_double(state, ports, origin, frame);
    $name_run($name_forward_code, frame);
    for (row = 0; row < $NAME_STATE_WIDTH; row++) {
        const $name_word *slot = $name_backward_results;
        $name_sweep(row, frame);
        for (i = 0; by_state && i < $NAME_STATE_WIDTH; i++) *by_state++ = (double)frame[slot[i]];
        slot += $NAME_STATE_WIDTH;
        for (i = 0; by_ports && i < $NAME_PORT_WIDTH; i++) *by_ports++ = (double)frame[slot[i]];
    }
}
$inverse_defined