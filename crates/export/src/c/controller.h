/* Written by cotangent plan: a controller that follows one motion and then holds its goal.
 * Do not edit.
 *
 * Call controller_reset with the machine at rest at the motion's start. Then call
 * controller_update every CONTROLLER_PERIOD seconds, and hold each command until the next.
 *
 * Measurements are in SI units, whatever the log's were. Angles are in rad and may be wrapped.
 * An attitude is a quaternion w, x, y, z that turns body axes into world axes.$frames
 * Commands are in the units of plan.csv, and always finite and within the plan's bounds. An update
 * whose measurement is not finite goes on from the model's prediction alone.
 *
 * The functions allocate nothing, and do the same work at every call. Link with -lm. */
#ifndef COTANGENT_CONTROLLER_H
#define COTANGENT_CONTROLLER_H

#define CONTROLLER_PERIOD $period

/* The updates after which the motion has ended. */
#define CONTROLLER_STEPS $steps

#define CONTROLLER_MEMORY_WIDTH $memory
#define CONTROLLER_MEASURED_WIDTH $measured_width
#define CONTROLLER_ACTUATION_WIDTH $actuators

/* The order of the values, as initialisers for arrays with a null pointer at their end. */
#define CONTROLLER_MEASURED_NAMES $measured_names
#define CONTROLLER_ACTUATION_NAMES $actuation_names

/* 1 if the machine's positions are so far from zero that it needs the functions on doubles. */
#define CONTROLLER_NEEDS_DOUBLE $needs_double

#ifdef __cplusplus
extern "C" {
#endif

void controller_reset(float *memory);
void controller_update(float *memory, const float *measured, float *actuation);

void controller_reset_double(double *memory);
void controller_update_double(double *memory, const double *measured, double *actuation);

#ifdef __cplusplus
}
#endif

#endif
