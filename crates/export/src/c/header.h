/* Written by cotangent export: one step of a learned dynamics model. Do not edit.
 *
 * Values are in SI units, with angles in rad and quaternions as w, x, y, z. The functions keep no
 * state and allocate nothing, so any thread may call them. Link with -lm.
 *
 * $advice */
#ifndef COTANGENT_$NAME_H
#define COTANGENT_$NAME_H

#define $NAME_STATE_WIDTH $states
#define $NAME_PORT_WIDTH $ports

/* The last entries of the state, which no log has: past commands, a motor's lag, a memory. Start
 * them at zero, which stands for rest under the first ports, and keep what each step returns.
 * Beside a machine, overwrite the entries before them with each measurement. */
#define $NAME_HIDDEN_WIDTH $hidden

/* 1 if a step from one row of a log takes the actuation of the next row, and otherwise 0. */
#define $NAME_TAKES_NEXT_ACTUATION $leads

/* The length of one step, in s. */
#define $NAME_PERIOD $period

/* 1 if the states of the training data need the functions on doubles, and otherwise 0. */
#define $NAME_NEEDS_DOUBLE $needs_double

/* Initialisers for arrays of the columns' names, each with a null pointer at its end. */
#define $NAME_STATE_NAMES $state_names
#define $NAME_PORT_NAMES $port_names

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the state one period later, with the ports held over the period. next_state may be the
 * same array as state. ports may be NULL if there are none.
 * Keeps $step_slots floats on the stack. */
void $name_step(const float *state, const float *ports, float *next_state);

/* Writes the derivatives of the next state, row-major with one row for each of its entries:
 * by_state is STATE_WIDTH x STATE_WIDTH, and by_ports is STATE_WIDTH x PORT_WIDTH. Either may be
 * NULL if it is not wanted.
 * Keeps $jacobian_slots floats on the stack. */
void $name_jacobian(const float *state, const float *ports, float *by_state, float *by_ports);

/* The same on doubles. These subtract a nearby origin from the state before the model runs in
 * floats, so they are as precise far from zero as near it. Each keeps STATE_WIDTH more doubles on
 * the stack. */
void $name_step_double(const double *state, const double *ports, double *next_state);
void $name_jacobian_double(const double *state, const double *ports, double *by_state,
                           double *by_ports);
$inverse_declared
#ifdef __cplusplus
}
#endif

#endif
