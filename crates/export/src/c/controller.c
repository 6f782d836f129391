$header
$model
#define STATES CONTROLLER_MODEL_STATE_WIDTH
#define PORTS CONTROLLER_MODEL_PORT_WIDTH
#define HIDDEN CONTROLLER_MODEL_HIDDEN_WIDTH
#define ACTUATORS CONTROLLER_ACTUATION_WIDTH
#define ERRORS $errors
#define PLACES $place_count
#define PIECES $piece_count

enum { PLAIN, ANGLE, QUATERNION, LINK };

/* Each piece's kind in a measurement and in the feedback, and its first entry in a state and in an
 * error. The hidden entries follow the pieces in both. */
static const int controller_pieces[] = {$pieces};
static const int controller_measured[] = {$measured_entries};
static const int controller_places[] = {$places};
static const double controller_bounds[] = {$bounds};
static const double controller_largest_disturbances[] = {$largest};

/* By knot: the state that is aimed at, the planned ports, the feedback's gain and the filter's. */
static const double controller_states[] = {$states};
static const double controller_ports[] = {$ports};
static const float controller_feedback[] = {$feedback};
static const float controller_corrections[] = {$corrections};

/* False for a NaN too. */
static int controller_all_finite(const double *values, int count)
{
    int i, all = 1;
    for (i = 0; i < count; i++) all &= fabs(values[i]) < 3.4e38;
    return all;
}

static double controller_clamped(double value, double low, double high)
{
    return value > high ? high : value > low ? value : low;
}

/* The product of two quaternions, of which the first is conjugated if sign is -1. */
static void controller_product(const double *a, double sign, const double *b, double *c)
{
    const double w = a[0], x = sign * a[1], y = sign * a[2], z = sign * a[3];
    c[0] = w * b[0] - x * b[1] - y * b[2] - z * b[3];
    c[1] = w * b[1] + x * b[0] + y * b[3] - z * b[2];
    c[2] = w * b[2] - x * b[3] + y * b[0] + z * b[1];
    c[3] = w * b[3] + x * b[2] - y * b[1] + z * b[0];
}

static double controller_length(const double *values, int count)
{
    double square = 0.0;
    while (count-- > 0) square += values[count] * values[count];
    return sqrt(square);
}

static void controller_normalise(double *state)
{
    const int *piece;
    for (piece = controller_pieces; piece < controller_pieces + 4 * PIECES; piece += 4) {
        int count = piece[0] == QUATERNION ? 4 : piece[0] == LINK ? 3 : 0;
        const double length = controller_length(state + piece[2], count);
        while (count-- > 0) state[piece[2] + count] /= length;
    }
}

/* The error of a state from another, with the pieces' kinds from that column. */
static void controller_error(const double *state, const double *from, int column, double *error)
{
    const int *piece;
    int i;
    for (piece = controller_pieces; piece < controller_pieces + 4 * PIECES; piece += 4) {
        const double *a = state + piece[2], *b = from + piece[2];
        double *e = error + piece[3], turn[4], sine;
        if (piece[column] == QUATERNION) {
            controller_product(b, -1.0, a, turn);
            sine = controller_length(turn + 1, 3);
            sine = sine == 0.0 ? 0.0 : 2.0 * atan2(sine, fabs(turn[0])) / sine;
            for (i = 0; i < 3; i++) e[i] = turn[i + 1] * copysign(sine, turn[0]);
        } else {
            for (i = 0; i < (piece[column] == LINK ? 6 : 1); i++) e[i] = a[i] - b[i];
            if (piece[column] == ANGLE) e[0] = remainder(e[0], 6.283185307179586);
        }
    }
    for (i = 1; i <= HIDDEN; i++) error[ERRORS - i] = state[STATES - i] - from[STATES - i];
}

/* Moves a state by an error. */
static void controller_displace(double *state, const double *by)
{
    const int *piece;
    int i;
    for (piece = controller_pieces; piece < controller_pieces + 4 * PIECES; piece += 4) {
        const double *e = by + piece[3];
        double *x = state + piece[2], turn[4], turned[4], angle;
        if (piece[0] == QUATERNION) {
            angle = controller_length(e, 3);
            turn[0] = cos(angle / 2.0);
            for (i = 0; i < 3; i++) turn[i + 1] = angle == 0.0 ? 0.0 : e[i] * sin(angle / 2.0) / angle;
            controller_product(x, 1.0, turn, turned);
            for (i = 0; i < 4; i++) x[i] = turned[i];
        } else {
            for (i = 0; i < (piece[0] == LINK ? 6 : 1); i++) x[i] += e[i];
        }
    }
    for (i = 1; i <= HIDDEN; i++) state[STATES - i] += by[ERRORS - i];
    controller_normalise(state);
}

/* An estimate is a state and then each actuator's disturbance. This one has the plan come true. */
static void controller_start(double *estimate, long knot)
{
    int i;
    for (i = 0; i < STATES; i++) estimate[i] = controller_states[knot * STATES + i];
    for (i = 0; i < ACTUATORS; i++) estimate[STATES + i] = 0.0;
}

static void controller_correct(double *estimate, long knot, const double *measured)
{
    const float *gain = controller_corrections + knot * (ERRORS + ACTUATORS) * PLACES;
    double seen[STATES], error[ERRORS], change[ERRORS + ACTUATORS];
    int i, j;
    for (i = 0; i < STATES; i++) seen[i] = estimate[i];
    for (i = 0; i < CONTROLLER_MEASURED_WIDTH; i++) seen[controller_measured[i]] = measured[i];
    controller_normalise(seen);
    controller_error(seen, estimate, 0, error);
    if (!controller_all_finite(error, ERRORS)) return;
    for (i = 0; i < ERRORS + ACTUATORS; i++) {
        change[i] = 0.0;
        for (j = 0; j < PLACES; j++) change[i] += (double)*gain++ * error[controller_places[j]];
    }
    controller_displace(estimate, change);
    for (i = 0; i < ACTUATORS; i++) {
        const double most = controller_largest_disturbances[i];
        estimate[STATES + i] = controller_clamped(estimate[STATES + i] + change[ERRORS + i], -most, most);
    }
}

/* The memory holds the number of updates so far, the estimate and the last command. */
void controller_reset_double(double *memory)
{
    int i;
    for (i = 0; i < CONTROLLER_MEMORY_WIDTH; i++) memory[i] = 0.0;
}

void controller_update_double(double *memory, const double *measured, double *actuation)
{
    const long knot = (long)controller_clamped(memory[0], 0.0, CONTROLLER_STEPS);
    const float *gain = controller_feedback + knot * ACTUATORS * ERRORS;
    double *estimate = memory + 1, *disturbance = estimate + STATES, *last = disturbance + ACTUATORS;
    double ports[PORTS], error[ERRORS];
    int i, j;

    for (i = 0; i < PORTS; i++) ports[i] = controller_ports[i];
    for (i = 0; i < ACTUATORS; i++) ports[i] = last[i] + disturbance[i];
    controller_model_step_double(estimate, ports, estimate);
    if (knot == 0 || !controller_all_finite(estimate, STATES + ACTUATORS)) controller_start(estimate, knot);
    controller_correct(estimate, knot, measured);
    if (!controller_all_finite(estimate, STATES + ACTUATORS)) controller_start(estimate, knot);

    controller_error(estimate, controller_states + knot * STATES, 1, error);
    for (i = 0; i < ACTUATORS; i++) {
        double command = controller_ports[knot * PORTS + i] - disturbance[i];
        for (j = 0; j < ERRORS; j++) command += (double)*gain++ * error[j];
        last[i] = controller_clamped(command, controller_bounds[2 * i], controller_bounds[2 * i + 1]);
        actuation[i] = last[i];
    }
    memory[0] = (double)(knot + 1);
}

void controller_reset(float *memory)
{
    int i;
    for (i = 0; i < CONTROLLER_MEMORY_WIDTH; i++) memory[i] = 0.0f;
}

void controller_update(float *memory, const float *measured, float *actuation)
{
    double kept[CONTROLLER_MEMORY_WIDTH], seen[CONTROLLER_MEASURED_WIDTH], commands[ACTUATORS];
    int i;
    for (i = 0; i < CONTROLLER_MEMORY_WIDTH; i++) kept[i] = (double)memory[i];
    for (i = 0; i < CONTROLLER_MEASURED_WIDTH; i++) seen[i] = (double)measured[i];
    controller_update_double(kept, seen, commands);
    for (i = 0; i < CONTROLLER_MEMORY_WIDTH; i++) memory[i] = (float)kept[i];
    for (i = 0; i < ACTUATORS; i++) actuation[i] = (float)commands[i];
}
